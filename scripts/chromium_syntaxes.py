"""Where Chromium takes other values than the specifications' grammars give. <unsure> matches nothing."""

_SIZE = "<length-percentage [0,∞]>"
_AMOUNT = "[ <number [0,∞]> | <percentage [0,∞]> ]?"
_AMOUNTS = "brightness contrast grayscale invert opacity saturate sepia"
_RADIUS = f"[ {_SIZE} | closest-side | farthest-side ]"
_UNSURE = """<image()> <custom-color-space> <shape()> <dynamic-range-limit-mix()> <attr()> <content()> <leader()>
<symbols()> <symbolic-glyph> <custom-params> <'overflow-clip-margin'>
<'d'> <'offset'> <'size'> <'timeline-trigger'> <'timeline-trigger-source'> <'-webkit-mask-box-image'>"""


def _timed(others):
    """Of two times the first is the duration, so only the second can be negative."""
    return f"""{others} || <time [0,∞]> || <time [0,∞]> || <easing-function>
        | {others} || [ <time [0,∞]> <easing-function>? <time> ]"""


SYNTAXES = {
    **dict.fromkeys(_UNSURE.split(), "<unsure>"),
    **{f"<{name}()>": f"{name}( {_AMOUNT} )" for name in _AMOUNTS.split()},
    "<blur()>": "blur( <length [0,∞]>? )",
    "<drop-shadow()>": "drop-shadow( <text-shadow> )",
    "<baseline-position>": "[ first | last ]? baseline",
    "<border-radius>": f"{_SIZE}{{1,2}}",
    "<position-one>": "left | center | right | top | bottom | <length-percentage>",
    "<position-two>": """[ left | center | right ] && [ top | center | bottom ]
        | [ left | center | right | <length-percentage> ] [ top | center | bottom | <length-percentage> ]""",
    "<position-four>": "[ [ left | right ] <length-percentage> ] && [ [ top | bottom ] <length-percentage> ]",
    "<circle()>": f"circle( {_RADIUS}? [ at <position> ]? )",
    "<ellipse()>": f"ellipse( [ {_RADIUS}{{2}} ]? [ at <position> ]? )",
    "<radial-gradient-syntax>": f"""[ [ [ [ circle || <length [0,∞]> ] | [ ellipse || {_SIZE}{{2}} ]
        | [ <radial-shape> || <radial-extent> ] ]? [ at <position> ]? ] <color-interpolation-method>? ]
        , <color-stop-list>""",
    "<image>": """<url> | <gradient> | <image-set()>
        | -webkit-linear-gradient( [ <angle> | <side-or-corner> ]? , [ <color> <length-percentage>? ]#{2,} )""",
    "<image-set-option>": "[ <url> | <gradient> | <string> ] [ <resolution [0,∞]> || type( <string> ) ]?",
    "<anchor()>": "anchor( [ <anchor-name>? && <anchor-side> ] [ , <length-percentage> ]? )",
    "<auto-repeat>": "repeat( [ auto-fill | auto-fit ] , [ <line-names>? <fixed-size> ]+ <line-names>? )",
    "<paint>": "none | <color> | <url> [ none | <color> ]? | context-fill | context-stroke",
    "<text-shadow>": "<color>? && [ <length>{2} <length [0,∞]>? ]",
    "<steps()>": "steps( <integer [1,∞]> [ , [ start | end | jump-start | jump-end | jump-both ] ]? )",
    "<line-name-list>": "<line-names>+",
    "<single-transition>": _timed("<single-transition-property> || <transition-behavior-value>"),
    "<single-animation>": _timed(
        """<single-animation-iteration-count> || <single-animation-direction> || <single-animation-fill-mode>
        || <single-animation-play-state> || [ none | <keyframes-name> ]"""
    ),
    "<'-webkit-tap-highlight-color'>": "<color>",
    "<'animation-delay'>": "<time>#",
    "<'box-shadow'>": "none | <shadow>#",
    "<'caret-color'>": "auto | <color>",
    "<'clip'>": "auto | rect( [ <length> | auto ]#{4} | [ <length> | auto ]{4} )",
    "<'column-width'>": "auto | <length [0,∞]>",
    "<'hyphenate-limit-chars'>": "[ auto | <integer [1,∞]> ]{1,3}",
    "<'interest-delay-end'>": "normal | <time [0,∞]>",
    "<'interest-delay-start'>": "normal | <time [0,∞]>",
    "<'object-fit'>": "fill | none | contain | cover | scale-down",
    "<'outline-color'>": "<color> | -webkit-focus-ring-color",
    "<'r'>": _SIZE,
    "<'rx'>": f"{_SIZE} | auto",
    "<'ry'>": f"{_SIZE} | auto",
    "<'stroke-dasharray'>": f"none | [ {_SIZE} | <number [0,∞]> ]+#",
    "<'stroke-linejoin'>": "miter | round | bevel",
    "<'stroke-miterlimit'>": "<number [0,∞]>",
    "<'stroke-width'>": f"{_SIZE} | <number [0,∞]>",
    "<'text-align'>": "start | end | left | right | center | justify",
    "<'text-fit'>": "<unsure>",
    "<'text-overflow'>": "clip | ellipsis",
    "<'text-shadow'>": "none | <text-shadow>#",
    "<'transition'>": "none <time [0,∞]>? | <single-transition>#",
    "<'vertical-align'>": "<length-percentage>",
}
