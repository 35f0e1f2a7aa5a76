"""The headers that particular simulators write, turned into plain ones. Lines keep their places."""

import re

_FIRST_BYTES = 2**16
_NETLOGO = re.compile(rb'"?BehaviorSpace results.*\n(.*\n){5}')
_STAN_WARM_UP = re.compile(rb"\n# +save_warmup *= *(1|true)")
_GRACE = re.compile(rb"(?:[ \t\r]*(?:[#@].*)?\n)+")


def as_plain_table(content: bytes, notes: list[str]) -> bytes:
    if content.startswith(b"#! FIELDS") and len(set(re.findall(rb"#! FIELDS.*", content))) > 1:
        raise ValueError("its FIELDS change part of the way through: split it there")
    top = content[:_FIRST_BYTES]
    if _STAN_WARM_UP.search(top) and not re.search(rb"num_warmup *= *0\b|= *fixed_param", top):
        notes.append("Skipped the warm-up, which ends where Stan's adaptation did.")
        return re.sub(rb"(?m)^(lp__.*\n)((?:[^#].*\n?)*+)(# Adapt)?", _without_warm_up, content)
    if head := _NETLOGO.match(content):  # its titles hold a small table
        if re.match(rb'"?\[run number\]"?[,;]"?\d', content[head.end() : head.end() + 20]):
            raise ValueError(
                "it is NetLogo's spreadsheet output, in which the runs lie across the columns: "
                "choose the table output in BehaviorSpace"
            )
        return b"\n" * 6 + content[head.end() :]
    head = _GRACE.match(content, 0, _FIRST_BYTES)
    if head and re.search(rb"^@ *(TYPE|title|[xy]axis|s\d+ +legend)\b", head[0], re.MULTILINE):
        # In GROMACS's .xvg, the first column is the x axis and the others have legends.
        def named(pattern: bytes) -> list[bytes]:
            return re.findall(rb"^@ *" + pattern + rb' +(".*")', head[0], re.MULTILINE)

        names = named(rb"xaxis +label")[:1] or [b"x"]
        names += named(rb"(?:s\d+ +legend|legend +string +\d+)") or named(rb"yaxis +label")
        rest = re.sub(rb"\n&\s*\Z", b"\n", content[head.end() :])
        if b"\n&" in rest:
            raise ValueError("it holds several sets, between lines of &: save each to its own file")
        if len(names) != len(rest[:_FIRST_BYTES].partition(b"\n")[0].split()):
            names = []
        return b"\n" * (head[0].count(b"\n") - 1) + b" ".join(names) + b"\n" + rest
    return content


def _without_warm_up(chain: re.Match[bytes]) -> bytes:
    if not chain[3]:
        raise ValueError("Stan saved its warm-up, and a chain ends before that is marked as over")
    return chain[1] + b"\n" * chain[2].count(b"\n") + chain[3]
