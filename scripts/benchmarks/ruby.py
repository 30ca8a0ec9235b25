"""`record` and the queries on Ruby, against the native runs and trace_object_allocations."""
import json
import os
import shutil
import subprocess
from pathlib import Path

from .recording import Case, compare
from .report import Report

PROGRAM = Path(__file__).resolve().parents[2] / "testprogs/ruby/churn.rb"
RUBY = os.environ.get("RUBY", "/usr/bin/ruby")
RECORDS = 1_500_000
DOCUMENT = """require "rdoc/rdoc"
require "objspace"
ObjectSpace.trace_object_allocations_start if ARGV[0]
files = %w[optparse.rb set.rb fileutils.rb uri].map { "#{RbConfig::CONFIG["rubylibdir"]}/#{_1}" }
FileUtils.rm_rf("documents")
RDoc::RDoc.new.document(["-q", "--ri", "-o", "documents", *files])
puts File.exist?("documents/Set/cdesc-Set.ri")
"""


def has_sites(output: str) -> bool:
    answer = json.loads(output)
    return bool(answer["sites"] and not answer["partial"])


def counts_objects(output: str) -> bool:
    answer = json.loads(output)
    return bool(answer["objects"] > 10000 and not answer["partial"])


def measure(build: Path, folder: Path, rounds: int, report: Report) -> None:
    provenance = str(build / "provenance")
    version = subprocess.check_output([RUBY, "-e", "print RUBY_VERSION"], text=True)
    shutil.copy(PROGRAM, folder)
    (folder / "document.rb").write_text(DOCUMENT)
    for title, command, output in (
            (f"churn.rb {RECORDS}", [RUBY, "churn.rb", str(RECORDS)], f"{RECORDS // 100}\n"),
            ("rdoc", [RUBY, "document.rb"], "true\n")):
        at_exit = ["run", "--at", "exit", "--json"]
        compare(f"{title}, Ruby {version}", [
            Case("native", command, output.__eq__),
            Case("record", [provenance, "record", "-o", "run", "--", *command], output.__eq__, 2.5),
            Case("census --at exit", [provenance, "census", *at_exit], counts_objects),
            Case("sites --at exit", [provenance, "sites", *at_exit], has_sites),
            Case("with trace_object_allocations", [*command, "trace"], output.__eq__),
        ], folder, rounds, report)
