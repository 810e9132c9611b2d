<?xml version='1.0' encoding='utf-8'?>
<testsuites name="agentbench" tests="8" failures="6" errors="0" skipped="0">
  <testsuite name="streams" tests="3" failures="3" errors="0" skipped="0">
    <testcase classname="streams" name="chat" time="0.355">
      <failure type="rerecorded" message="rerecorded: the system prompt changed">the system prompt changed</failure>
    </testcase>
    <testcase classname="streams" name="responses" time="0.100">
      <failure type="rerecorded" message="rerecorded: the system prompt changed">the system prompt changed</failure>
    </testcase>
    <testcase classname="streams" name="anthropic" time="0.024">
      <failure type="rerecorded" message="rerecorded: the system prompt changed">the system prompt changed</failure>
    </testcase>
  </testsuite>
  <testsuite name="refunds" tests="1" failures="1" errors="0" skipped="0">
    <testcase classname="refunds" name="refund" time="0.036">
      <failure type="drifted" message="drifted: the result of lookup_order at $.amount changed">the result of lookup_order at $.amount changed
turn 1: result changed: lookup_order $.amount
turn 1: argument changed: issue_refund $.amount
turn 1: result changed: issue_refund $.receipt
turn 1: result changed: issue_refund $.amount
turn 1: reply changed</failure>
    </testcase>
  </testsuite>
  <testsuite name="shop" tests="1" failures="0" errors="0" skipped="0">
    <testcase classname="shop" name="order" time="0.032" />
  </testsuite>
  <testsuite name="lookalikes" tests="1" failures="0" errors="0" skipped="0">
    <testcase classname="lookalikes" name="stock" time="0.008" />
  </testsuite>
  <testsuite name="tickets" tests="2" failures="2" errors="0" skipped="0">
    <testcase classname="tickets" name="late-parcel" time="0.037">
      <failure type="new" message="new: has no baseline yet" />
    </testcase>
    <testcase classname="tickets" name="ticket">
      <failure type="removed" message="removed: its baseline is left over" />
    </testcase>
  </testsuite>
</testsuites>
