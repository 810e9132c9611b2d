"""What agentbench changes in each Python and Node.js process of an agent.

Variables say which parts apply. Each part imports little, since it runs at every start.
"""
