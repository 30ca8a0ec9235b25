"""What testprogs/Origins.hs says about its own objects, and checks of a trace against that."""
import re

from harness import TESTPROGS

SITE_LINES = {match[1]: number for number, line
              in enumerate((TESTPROGS / "Origins.hs").read_text().splitlines(), 1)
              if (match := re.search(r"-- site (\w+)$", line))}
FLAVOURS = {"plain": (), "threaded": ("-threaded",)}


def build_origins(build, *flags):
    return build("Origins.hs", "truth.c", *flags, beside=("truth.c",))


def site(recording, index=0):
    return re.search(rf"^site {index} (\w+)$", recording.stdout, re.M)[1]


def whereabouts(recording, index=0):
    """(collections so far, address): first when the object was new, then after each collection."""
    return [(int(gc), address) for gc, address
            in re.findall(rf"^at {index} (\d+) (\w+)$", recording.stdout, re.M)]


def true_moves(recording, index=0, until=None):
    seen = whereabouts(recording, index)
    return [(gc, old, new) for (_, old), (gc, new) in zip(seen, seen[1:])
            if old != new and (until is None or gc <= until)]


def moves(document):
    return [(move["gc"], move["from"], move["to"]) for move in document["moves"]]


def check_site(document, name):
    allocation = document["allocation"]
    assert (allocation["function"], allocation["line"]) == ("Main." + name, SITE_LINES[name])
    assert allocation["file"].endswith("Origins.hs")
    assert allocation["source"] == "replay"


def check_trace(document, recording, index=0):
    check_site(document, site(recording, index))
    now = document["moment_details"]["collections"]
    allocation = document["allocation"]
    assert (allocation["gc"], allocation["address"]) == whereabouts(recording, index)[0]
    assert moves(document) == true_moves(recording, index, until=now)
    assert document["address"] == [allocation["address"], *(m[2] for m in moves(document))][-1]
    assert not document["partial"]
