"""Removes what a reply says only to be polite, and puts requests and offers in one form.

Each pattern is closed and must match a whole clause, so no content can hide in one.
"""

import re

_MORE = r"(?:(?:any|some|other|further|more|additional) ){0,3}"
_HELP = r"(?:help|assist)(?: you)?"
_WANTS = rf"{_MORE}(?:questions?|help|assistance|concerns|anything(?: else| further| more)?)"
_NEED = (
    rf"(?:you (?:have|need|require|would like) {_WANTS}(?: or (?:need )?{_WANTS})?"
    rf"|there is anything (?:else|more) (?:you need|I can {_HELP} with|I can do(?: for you)?))"
    r"(?: in the future)?"
)
_ASK = (
    r"(?:please |just )?(?:feel free to |do not hesitate to )?"
    r"(?:ask|let (?:me|us) know|reach out(?: to us)?|get in touch|contact us)"
)
_TROUBLE = r"(?:trouble|hassle|inconvenience|confusion|frustration|mix-up|wait|delay)"
_KINDS = {
    "greeting": [r"(?:hi|hello|hey)(?: there| again)?|good (?:morning|afternoon|evening)"],
    "assent": [
        r"sure(?: thing)?|certainly|of course|absolutely|ok(?:ay)?|alright|all right|got it",
        r"understood|perfect|great|excellent|(?:great|good) (?:news|question)",
        rf"I can (?:certainly )?{_HELP} with that",
    ],
    "thanks": [
        r"(?:thanks|thank you)(?: so much| very much| again)?(?: for (?:waiting|asking|confirming"
        r"|reaching out|getting in touch|contacting us|bearing with (?:me|us)|choosing us"
        r"|letting (?:me|us) know|(?:shopping|flying|banking) with us"
        r"|(?:providing )?(?:the|that|your) "
        r"(?:patience|understanding|information|details|message|question|order)))?",
        r"(?:I|we) appreciate your (?:patience|understanding|business|order)",
    ],
    "welcome": [
        r"you are (?:very |most )?welcome|my pleasure|no (?:problem|worries)",
        rf"(?:I am |I would be )?(?:happy|glad|here) to {_HELP}(?: with that)?",
        r"(?:I )?hope (?:that|this) helps",
    ],
    "regret": [
        r"(?:(?:I am|we are) )?(?:so |very |really )?(?:sorry|apologies|(?:I|we) apologi[sz]e)"
        rf"(?: to hear that| about that| (?:for|about) (?:the|any|this) {_TROUBLE})?",
        rf"I (?:understand|know)(?: (?:the|your) {_TROUBLE}| th(?:is|at) is frustrating)?",
        r"I hear you|unfortunately",
    ],
    "offer": [
        rf"(?:how (?:can|may) I {_HELP}|what can I (?:do for you|{_HELP} with))(?: today)?",
        rf"(?:is there )?anything else (?:that )?(?:you need|I can {_HELP} with|I can do for you)"
        r"(?: today)?",
        r"(?:could|can|would) you (?:please )?(?:provide|share) (?:it|that|this|them|those)",
        rf"{_ASK} (?:if {_NEED}|with {_MORE}questions)|if {_NEED},? {_ASK}",
    ],
    "farewell": [
        r"(?:have|enjoy) (?:a|your|the rest of your)(?: great| good| nice| wonderful| lovely| safe"
        r"| pleasant)? (?:day|evening|weekend|trip|flight|journey|stay|meal|dinner)",
        r"goodbye|take care|safe travels|good luck|see you soon|(?:best|kind) regards",
        r"(?:I|we) look forward to (?:seeing|hearing from) you",
    ],
}
_COURTESY = re.compile(
    "(?:"
    + "|".join(f"(?P<{kind}>{'|'.join(patterns)})" for kind, patterns in _KINDS.items())
    + r")(?:[.!?]*$|[,:;!] (?:but |and )?| [-–—] |—)",
    re.IGNORECASE,
)
_CONTRACTIONS = {
    r"\bcan(?:'t| not)\b": "cannot",
    r"\bwon't\b": "will not",
    r"(?<=\w)n't\b": " not",
    r"(?<=\w)'ll\b": " will",
    r"(?<=\w)'ve\b": " have",
    r"(?<=\w)'re\b": " are",
    r"\bI'm\b": "I am",
    r"\b(I|we|you)'d\b(?! \w+ed\b)": r"\1 would",
    r"\b(it|that|there|here|what)'s (?=been\b)": r"\1 has ",
    r"\b(it|that|there|here|what)'s\b": r"\1 is",
}
# The model reads a question poorly, and takes two ways of asking for two things.
_PLAINER = {
    r"^(?:I am afraid|unfortunately|(?:please )?note that|rest assured) (?:that )?": "",
    r"\b(?:go|went) ahead and |\bsuccessfully (?=\w+ed\b)": "",
    r"(^|, )(?:could|can|would) you (?:please |kindly )?(?!(?:\w+ )?(?:like|prefer|rather))"
    r"(.{1,500})\?$": r"\1please \2.",
    r"\bplease (?:provide(?: me with)?|give me|tell me|let me know) ": "please tell me ",
    r"^(?:(?:would you like|do you want) me to|shall I|should I) (.*)\?$": r"I can \1 if you like.",
    r"^which (?:one |option )?(?:would|do) you (?:like|prefer|want)\?$": "Which do you prefer?",
    r"^(?:(?:would|does) th(?:at|is) (?:work|be okay|be OK|sound good)|is that (?:okay|OK)"
    r"|is that all right|how does that sound)(?: for you| with you)?\?$": "Is that okay?",
    r"\bif you (?:would like|want|wish)(?: me to)?(?=[.,])": "if you like",
}


def substance(sentence: str) -> tuple[str, set[str]]:
    """What is left of `sentence`, in its plainest form, and the kinds of courtesy that it had."""
    sentence, start, kinds = _rewritten(sentence, _CONTRACTIONS), 0, set()
    while courtesy := _COURTESY.match(sentence, start):
        kinds.add(str(courtesy.lastgroup))
        start = courtesy.end()
    return _rewritten(sentence[start:], _PLAINER).strip(), kinds


def _rewritten(sentence: str, forms: dict[str, str]) -> str:
    for pattern, form in forms.items():
        sentence = re.sub(pattern, form, sentence, flags=re.IGNORECASE)
    return sentence
