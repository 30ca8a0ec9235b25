"""A recording of a program that reports its objects, in lines "at NAME ADDRESS" and "kept NAME"."""
from harness import provenance, query

STOP = ("--at", "break:look_here")


class Reported:
    """An OBJECT may be given by its name in the program, or as a number."""

    def __init__(self, recording):
        self.directory = recording.directory
        lines = [line.split() for line in recording.stdout.splitlines()]
        self.at = {words[1]: int(words[2]) for words in lines if words[0] == "at"}
        self.kept = {words[1] for words in lines if words[0] == "kept"}

    def words(self, args):
        args = [self.at.get(word, word) for word in args]
        args = [hex(word) if isinstance(word, int) else word for word in args]
        return [self.directory, *args, *(() if "--at" in args else STOP)]

    def ask(self, name, *args, **options):
        document = query(name, *self.words(args), **options)
        assert not document["partial"], document["warnings"]
        return document

    def text(self, name, *args):
        return provenance(name, *self.words(args)).stdout

    def path(self, *args):
        [path] = self.ask("retainers", *args)["paths"]
        return path

    def address(self, label):
        return hex(self.at[label] & ~7)
