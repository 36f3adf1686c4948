"""Pages on threads, hosts and latency."""

import re
import shutil

from support import build
from system.manual.guide import DEMO_NODES, DEMO_RECORDS, LOOP, guide
from system.promises.writers import FOLDER as SAMPLES


@guide("place-threads.md")
def place_threads(reader):
    reader.read_on(until="myIoc")
    linked = dict(re.findall(r"myIoc_(\w+) \+= (\S+)", reader.take("myIoc")))
    assert (build.TOP / "dbd" / linked["DBD"]).exists()
    assert (build.TOP / "lib" / build.ARCH / f"lib{linked['LIBS']}.a").exists()
    script = reader.take("dlload").replace("linux-x86_64", build.ARCH)
    reader.start(script, preamble="", program=[build.BASE_BIN / "softIoc"])
    assert "_main_" in reader.type_into_ioc("mcoreThreadShowAll")


@guide("thread-rules.md")
def thread_rules(reader):
    (rules := reader.shell.folder / "rules").write_text(reader.take("name:policy"))
    reader.start(f"mcoreThreadRulesLoad {rules}", init=False)
    assert "^CAS-client" in reader.type_into_ioc("mcoreThreadRulesShow")


@guide("queues.md")
def queues(reader):
    reader.start(reader.take("dbLoadRecords")).wait_for("IOC:adc:Length", 100)
    reader.compile(reader.take("#include"), "IOSCANPVT scan; epicsCallback callback;")


@guide("sampler.md")
def sampler(reader):
    reader.start(reader.take("samplerCreate")).wait_for("LAT:TotalSamples", lambda count: count > 0)
    card = "struct Card { int64_t firedNs, handlerNs, wokenNs; } card; int cardFireAndWait(struct Card*);"
    reader.compile(reader.take("#include"), card)


@guide("find-why-a-cycle-was-late.md")
def late_cycle(reader):
    reader.read_on()
    reader.ioc.wait_for("DEMO:Trace_RBV", lambda method: method > 0)


def other_results(reader, *names):
    for name in names:
        shutil.copy(SAMPLES / "results-1.json", reader.shell.folder / name)


@guide("rtloop-command.md")
def the_command(reader):
    other_results(reader, "stock.json")
    (reader.shell.folder / "night.toml").write_text("[[matrix]]\n")
    histogram = "# Histogram\n000001 000009\n000002 000001\n# Total: 10\n# Min Latencies: 1\n# Avg Latencies: 1\n"
    (reader.shell.folder / "cyclictest.hist").write_text(histogram + "# Max Latencies: 2\n# Histogram Overflows: 0\n")
    first, second = reader.take("--database").splitlines()
    reader.type(first)
    echo = 'loopAddBlock("fb", "ping", "echo", "in=daq.ai1")\nloopSet("fb", "daq", "ao1=ping.out")\n'
    loading = first.partition("in st.cmd: ")[2]
    reader.start(LOOP.format("fb") + DEMO_NODES + echo + DEMO_RECORDS + f"cd {reader.shell.folder}\n{loading}")
    reader.type(second)


@guide("tune-a-host.md")
def tune_a_host(reader):
    reader.read_on(until="irqbalance")
    reader.type(reader.take("irqbalance"), excused=True)
    if build.why_not_realtime():
        reader.replacements["realtime=required"] = "realtime=preferred"
    reader.read_on(until="rt-tests")
    reader.type(reader.take("rt-tests"), excused=True)
    other_results(reader, "rt-ondemand.json")
    reader.replacements["NUMBER"] = "31"
