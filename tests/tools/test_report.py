"""`rtloop report`, on results made from known samples and on cyclictest's files."""

import base64
import csv
import json
import re
import shutil
import subprocess
from collections import Counter
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.command import environment, rtloop
from rtloop.cli import main
from rtloop.lab.plan import Cell, Search, Settings
from rtloop.lab.results import Outcome, Results, SearchOutcome
from rtloop.measures.distribution import Distribution, regroup
from rtloop.measures.figures import tail_points

ODD_NAME = '=1+1 <script>alert("$x^$")</script> & _µ'
HISTOGRAM = """# /dev/cpu_dma_latency set to 0us
# Histogram
000000 000000\t000000\t000000
000001 000090\t000000\t000090
000002 000009\t000050\t000059
000003 000001\t000048\t000049
# Total: 000000100 000000098 000000198
# Min Latencies: 00001 00002
# Avg Latencies: 00001 00003
# Max Latencies: 00003 00040 00040
# Histogram Overflows: 00000 00002 00002
# Histogram Overflow at cycle number:
# Thread 0:
# Thread 1: 00017 00060
"""


def distribution_of(samples):
    bins = [(float(value), value + 1.0, count) for value, count in sorted(Counter(samples).items())]
    return Distribution(len(samples), min(samples), float(np.mean(samples)), max(samples), 1, bins)


def outcome(tuned, longest, missed=0, rate=1e3):
    measures = {"Response": distribution_of([10] * 990 + [20] * 9 + [longest]), "Exec": distribution_of([1] * 1000)}
    return Outcome(Cell(rate, "sleep", tuned, "ca", 1), True, "2026-01-01T00:00:00+00:00", 1, 1000, missed, measures)


@pytest.fixture(autouse=True)
def campaigns(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    trials = [outcome(True, 30, rate=2e4), outcome(True, 30, missed=500, rate=2.2e4)]
    search = SearchOutcome(Search("sleep", "ca", 1, 1e3, 1e6, 0.1), trials, True)
    cells = [outcome(True, 50), outcome(False, 900, missed=3)]
    Results("stock", {"kernel": "6.1.0-amd64"}, Settings(), [], cells, [search], True).save(tmp_path / "a.json")
    Results(ODD_NAME, {"kernel": "<b>rt"}, Settings(), [], cells[:1], [], True).save(tmp_path / "b.json")


@pytest.fixture
def report(capsys):
    def run(*arguments):
        status = main(["report", "--no-html", "--json", *arguments])
        printed = capsys.readouterr()
        return status, json.loads(printed.out) if printed.out else printed.err

    return run


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.addresses, self.rows = set(), [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]
        self.rows += [[]] if tag == "tr" else []

    def handle_data(self, data):
        if self.rows and data.strip():
            self.rows[-1].append(data)


@settings(derandomize=True, deadline=None, database=None, max_examples=50)
@given(st.lists(st.integers(0, 3000), min_size=1, max_size=300))
def test_percentiles_tails_and_bars_agree_with_numpy(samples):
    distribution = distribution_of(samples)
    figures = distribution.statistics()
    for name, percent in (("P50", 50), ("P99", 99), ("P999", 99.9)):
        assert figures[name] == np.percentile(samples, percent, method="inverted_cdf")
    for value, percent in tail_points(distribution):
        assert percent == pytest.approx(100 * np.mean(np.array(samples) >= value))
    for lower, upper, count in regroup(distribution, 20):
        assert count == sum(lower <= sample + 0.5 < upper for sample in samples)


def test_the_page_compares_campaigns_needs_nothing_else_and_keeps_names_as_text(tmp_path, capsys):
    (tmp_path / "rt.hist").write_text(HISTOGRAM)
    assert main(["report", "a.json", "b.json", "rt.hist", "--limit", "100us", "--title", ODD_NAME]) == 1
    assert "Fails 100us: stock, untuned sleep, 1 kHz, ca, 1 s: 900 µs" in capsys.readouterr().out
    page = Page((tmp_path / "report.html").read_text())
    assert not page.tags & {"script", "b", "link"}
    assert all(address.startswith(("#", "data:")) for address in page.addresses)
    figures = ["10.0", "10.1", "10.0", "10.0", "20.0", "50.0", "50.0"]
    assert ["tuned sleep, 1 kHz, ca, 1 s", ODD_NAME, "Response", *figures, "1,000", "0", "-", "-"] in page.rows
    assert ["Kernel", "6.1.0-amd64", "<b>rt", "-"] in page.rows
    assert any(row[:2] == ["FAILED", "100us"] for row in page.rows)
    assert any("20 kHz" in row for row in page.rows)

    images = [base64.b64decode(address.partition(",")[2]) for address in page.addresses if address[0] != "#"]
    labels = [{text.strip() for text in ElementTree.fromstring(image).itertext()} for image in images]
    assert len(labels) == 3
    assert {"stock: Response", f"{ODD_NAME}: Response"} <= labels[0]
    assert {"thread 0", "thread 1"} <= labels[2]


def test_csv_has_the_figures_and_no_formula(tmp_path, report):
    assert report("a.json", "b.json", "--csv", "f.csv", "--bins-csv", "h.csv")[0] == 0
    rows = list(csv.DictReader((tmp_path / "f.csv").read_text().splitlines()))
    assert [row["source"] for row in rows] == ["stock"] * 4 + [f"'{ODD_NAME}"] * 2
    wanted = {"measure": "Response", "tuned": "0", "p999_us": "20.0", "max_us": "900.0", "missed": "3"}
    assert wanted | {"temperature_c": ""} == {key: rows[2][key] for key in (*wanted, "temperature_c")}
    bins = list(csv.reader((tmp_path / "h.csv").read_text().splitlines()))
    assert [row[3:] for row in bins[1:4]] == [["10.0", "11.0", "990"], ["20.0", "21.0", "9"], ["50.0", "51.0", "1"]]


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ("--limit 900us", 0),
        ("--limit 899.9us", 1),
        ("--limit 50us --only tuned", 0),
        ("--limit 50us --only 1kHz --only ca", 1),
        ("--limit p99.9=20us --limit Exec:Max=1us", 0),
        ("--limit P999=19us", 1),
        ("--limit Wake:Max=1s", 1),
        ("--limit Missed=3 --limit Missed=0.3%", 0),
        ("--limit Missed=2", 1),
        ("--limit Missed=0.29%", 1),
        ("--limit Rate=20kHz", 0),
        ("--limit Rate=21kHz", 1),
        ("--limit 1s --only hackbench", 2),
        ("--csv a.json", 2),
    ],
)
def test_limits_give_the_exit_status(report, options, status):
    assert report("a.json", *options.split())[0] == status


@pytest.mark.parametrize("option", ["--csv", "--bins-csv", "-o"])
def test_a_forgotten_file_name_costs_no_results(tmp_path, option):
    (tmp_path / "rt.hist").write_text(HISTOGRAM)
    for file in (tmp_path / "a.json", tmp_path / "rt.hist"):
        before = file.read_text()
        assert (main(["report", option, file.name, "b.json"]), file.read_text()) == (2, before)


def test_a_trial_with_a_fault_is_not_sustained(tmp_path, report):
    document = json.loads((tmp_path / "a.json").read_text())
    document["searches"][0]["trials"][0]["fault"] = "daq: overrun"
    (tmp_path / "a.json").write_text(json.dumps(document))
    status, result = report("a.json", "--limit", "Rate=20kHz")
    assert (status, result["checks"][0]["found"]) == (1, "none")


def test_a_campaign_that_lacks_what_a_limit_is_about_fails_it(tmp_path, report):
    def failures(*arguments):
        return [(check["source"], check["found"]) for check in report(*arguments)[1]["checks"] if not check["passed"]]

    assert failures("a.json", "b.json", "--limit", "Rate=20kHz") == [(ODD_NAME, "it has no search")]
    (tmp_path / "a.json").write_text(json.dumps(json.loads((tmp_path / "a.json").read_text()) | {"cells": []}))
    assert failures("a.json", "b.json", "--limit", "1s") == [("stock", "it has no cell")]


def test_neither_an_unfinished_campaign_nor_a_limit_on_nothing_passes(tmp_path, report):
    assert report("b.json", "--limit", "Rate=1Hz") == (
        2,
        "rtloop report: --limit Rate=1Hz applies to nothing in these files\n",
    )
    document = json.loads((tmp_path / "b.json").read_text())
    (tmp_path / "b.json").write_text(json.dumps(document | {"complete": False}))
    status, result = report("b.json", "--limit", "1s")
    assert (status, result["checks"][0]["found"]) == (1, "it did not finish")


@pytest.mark.parametrize(
    "text",
    [
        HISTOGRAM,
        HISTOGRAM.replace("\n", "\r\n").replace("\t", " "),
        re.sub(r"(000000 000000\t0|# Total).*\n", "", HISTOGRAM),
    ],
    ids=["plain", "from Windows", "without empty rows and totals"],
)
def test_a_cyclictest_histogram_counts_its_overflow_and_not_its_column_of_sums(tmp_path, report, text):
    (tmp_path / "rt.hist").write_text(text)
    status, result = report("rt.hist", "--limit", "P99=39us")
    entries = {entry["name"]: entry["measures"]["cyclictest"] for entry in result["sources"][0]["entries"]}
    assert {name: (e["Count"], e["P50"], e["P99"], e["Max"]) for name, e in entries.items()} == {
        "all threads": (200, 2, 3, 40),
        "thread 0": (100, 1, 2, 3),
        "thread 1": (100, 2, None, 40),
    }
    assert (status, [check["passed"] for check in result["checks"]]) == (1, [True, True, False])


def test_cyclictests_json_is_read_by_its_keys_and_printed_in_any_locale(tmp_path, report):
    threads = {key: {"cycles": 5, "min": 1, "avg": 2, "max": longest} for key, longest in (("1", 7), ("0", 4))}
    document = {"file_version": 1, "resolution_in_ns": "0", "thread": threads}
    (tmp_path / "c.json").write_text(json.dumps(document))
    entries = report("c.json")[1]["sources"][0]["entries"]
    assert [entry["measures"]["cyclictest"]["Max"] for entry in entries] == [7, 4, 7]
    assert rtloop("report", "c.json", "--no-html", env=environment() | {"PYTHONIOENCODING": "ascii"}).returncode == 0


@pytest.mark.realtime
@pytest.mark.skipif(not shutil.which("cyclictest"), reason="needs cyclictest, from rt-tests")
@pytest.mark.parametrize("unit", ["us", "ns"])
def test_both_of_cyclictests_own_files_give_its_own_figures(tmp_path, report, unit):
    command = "cyclictest -q -t 2 -l 100 -H 20000 --default-system --json=c.json --histfile=c.hist"
    subprocess.run([*command.split(), *(["--nsecs"] if unit == "ns" else [])], check=True, timeout=60)
    threads = json.loads((tmp_path / "c.json").read_text())["thread"].values()
    scale = 1000 if unit == "ns" else 1
    for source in report("c.json", "c.hist", "--cyclictest-unit", unit)[1]["sources"]:
        found = [entry["measures"]["cyclictest"] for entry in source["entries"][1:]]
        assert [(f["Count"], f["Min"], f["Max"]) for f in found] == [
            (thread["cycles"], thread["min"] / scale, thread["max"] / scale) for thread in threads
        ]
    if unit == "ns":
        assert "looks like --nsecs" in report("c.hist")[1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is not known. Accepted: a campaign's results"),
        ("T: 0 (  812) P:80 I:1000 C: 1000 Min: 2 Act: 3 Avg: 3 Max: 9", "--histogram"),
        (HISTOGRAM[:120], "cut short"),
        (HISTOGRAM * 2, "line 17: a second run starts"),
        (HISTOGRAM.replace("000009\t", "000008\t"), "rows add up to 99"),
        (HISTOGRAM.replace("000009\t", "0x9\t"), "line 5"),
        ('{"format": "rtloop-results", "version": 2}', "has format version 2. This rtloop reads version 1"),
        ('{"format": "rtloop-results", "version": 1}', "name is missing"),
        ('{"format": "rtloop-results", ', "line 1: damaged JSON"),
        ('{"file_version": 1, "thread": {"0": {"cycles": 5}}}', "'min' is missing"),
    ],
)
def test_a_bad_file_is_one_line(tmp_path, report, text, message):
    (tmp_path / "bad").write_text(text)
    status, error = report("bad")
    assert (status, error.count("\n")) == (2, 1)
    assert message in error
