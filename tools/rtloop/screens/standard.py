"""The screens that every IOC can use. N is a node's name, and M a measure's."""

from collections.abc import Mapping, Sequence

from rtloop.screens.model import (
    Banner,
    Button,
    Column,
    Entry,
    Heading,
    Label,
    Link,
    Menu,
    Plot,
    Row,
    Screen,
    Show,
    Text,
    Trend,
    Widget,
)

_FIGURES = {"Min": "Min", "Mean": "Mean", "P50": "Median", "P99": "99%", "P999": "99.9%", "Max": "Max"}


def heading(text: str) -> Row:
    return Row([Heading(text)])


def line(label: str, *widgets: Widget) -> Row:
    """A label and one or two widgets, which line up from row to row."""
    return Row([Label(label), *widgets], [1, *[2 / len(widgets)] * len(widgets)])


def link_rows(links: Sequence[Link], in_a_row: int) -> list[Row]:
    rows = (links[first : first + in_a_row] for first in range(0, len(links), in_a_row))
    return [Row([*row, *[Label("")] * (in_a_row - len(row))]) for row in rows]


def histogram(measure: str, lines: int = 8) -> Plot:
    traces = {f"{measure}:Hist": measure}
    return Plot(traces, f"{measure}:HistX", f"{measure}, us", "Count", is_histogram=True, lines=lines)


def measure_table(measures: Sequence[str]) -> list[Row]:
    weights = [1.6, *[1] * (len(_FIGURES) + 1)]
    rows = [Row([Label("In us"), *(Label(name, "right") for name in [*_FIGURES.values(), "% over"])], weights)]
    for measure in measures:
        figures = (Show(f"{measure}:{figure}", units=False) for figure in [*_FIGURES, "Over"])
        rows.append(Row([Link("measure", measure.rpartition(":")[2], {"M": measure}), *figures], weights))
    return rows


def last_error() -> Row:
    return line("Last refused write", Text("LastError", 2))


def sequence_state(node: str) -> list[Row]:
    time, shot = Show(f"{node}:time"), Show(f"{node}:shot", is_whole=True)
    return [Row([Banner(f"{node}:StateName")]), Row([Label("Time in it"), time, Label("Shot", "right"), shot])]


def loop(nodes: Sequence[Link] = (), sequences: Sequence[str] = ()) -> Screen:
    enable = Button("Enable", "Enable", question="Drive the outputs of $(P)?")
    controls = [
        *(row for node in sequences for row in [heading(f"Sequence {node}"), *sequence_state(node)]),
        heading("Loop"),
        line("State", Show("State")),
        line("Outputs", Show("Enable_RBV")),
        Row([enable, Button("Enable", "Disable", value=0), Button("ClearFault", "Clear fault")]),
        line("Fault", Text("Fault", 3)),
        line("Real time", Show("Realtime")),
        line("Why not", Text("RealtimeWhy", 3)),
        line("Guardian", Show("Guardian"), Text("GuardianWhy", 2)),
        heading("Parameters"),
        line("Writes", Menu("Hold")),
        line("Waiting", Show("Pending"), Button("Apply", "Apply")),
        last_error(),
        heading("Why was it late?"),
        line("Trace", Menu("Trace"), Show("Trace_RBV")),
        line("Late cycles, cause", Show("Trace:Late"), Show("Trace:Cause")),
        line("Last", Text("Trace:Verdict", 3)),
        line("Worst", Text("Trace:Worst", 3)),
        line("Time each block", Menu("Profile"), Text("Profile:Slowest")),
    ]
    timing = [
        heading("Timing"),
        Row([part for pv in ("Rate", "Cycles", "Missed") for part in (Label(pv, "right"), Show(pv))]),
        *measure_table(["Wake", "Exec", "Response", "Jitter", "Delay"]),
        Row([Label("Late above"), Entry("Response:Threshold"), Label(""), Button("Reset", "Reset statistics")]),
        Row([histogram("Response")]),
        heading("Recent"),
        Row([Label(name, "right") for name in ("Window", "Longest Response", "Over", "Missed")]),
        Row([Entry("Recent:Window"), Show("Recent:Max"), Show("Recent:Over"), Show("Recent:Missed")]),
        Row([Trend({"Recent:Max": "Longest"}, "Longest, us", lines=6)]),
    ]
    timing += [heading("Devices and blocks"), *link_rows(nodes, 4)] if nodes else []
    return Screen("loop", "Loop $(P)", [Column(430, controls), Column(720, timing)])


def measure() -> Screen:
    figures = {"Count": "Count", **_FIGURES, "P9999": "99.99%", "Std": "Deviation"}
    order = ("Count", "Min", "Mean", "Std", "P50", "P99", "P999", "P9999", "Max")
    rows = [
        heading("Statistics"),
        *(line(figures[figure], Show(f"$(M):{figure}")) for figure in order),
        heading("Limits"),
        line("Threshold", Entry("$(M):Threshold")),
        line("Over", Show("$(M):Over")),
        line("Plot up to", Entry("$(M):HistMax")),
    ]
    plot = [heading("The last bin takes all above it"), Row([histogram("$(M)", lines=15)])]
    return Screen("measure", "$(P)$(M)", [Column(260, rows), Column(600, plot)])


def sampler() -> Screen:
    controls = [
        heading("Sampling"),
        line("Source", Text("Source")),
        line("State", Show("State")),
        line("Samples per set", Entry("Samples")),
        line("Periodic", Menu("Periodic"), Entry("Period")),
        Row([Button("StartOnce", "Start once"), Button("Stop", "Stop"), Button("Clear", "Clear")]),
        last_error(),
        heading("Counts"),
        line("Samples", Show("TotalSamples")),
        line("Sets", Show("Sets")),
        line("Not in the trace", Show("Unresolved")),
        line("Failed", Show("Failed")),
        line("Last failure", Text("Failure", 2)),
        heading("Conditions"),
        line("Traced", Show("Traced")),
        line("Why not", Text("Trace:Why", 3)),
        line("Real time", Show("Realtime")),
        line("Why not", Text("RealtimeWhy", 3)),
    ]
    stages = [
        heading("Stages: one that is not measured is INVALID"),
        *measure_table(["Irq", "TopToBottom", "BottomToUser", "ContextSwitch", "Total"]),
        Row([histogram("Irq", 6), histogram("TopToBottom", 6)]),
        Row([histogram("BottomToUser", 6), histogram("ContextSwitch", 6)]),
        Row([histogram("Total", 7)]),
    ]
    return Screen("sampler", "Sampler $(P)", [Column(380, controls), Column(760, stages)])


def parameter_heads(text: str = "Parameters") -> list[Row]:
    return [heading(text), line("", Label("Set", "right"), Label("In use", "right"))]


def pid() -> Screen:
    """For a scalar pid whose setpoint is a number. The screen that is made from the records has every parameter."""
    rows = [
        *parameter_heads(),
        *(line(name, Entry(f"$(N):{name}"), Show(f"$(N):{name}_RBV")) for name in ("setpoint", "kp", "ki", "kd")),
        heading("Signals"),
        line("error", Show("$(N):error")),
        line("out", Show("$(N):out")),
        *loop_status(),
    ]
    trends = [heading("The last minute"), *(Row([Trend({f"$(N):{name}": name}, name)]) for name in ("error", "out"))]
    return Screen("pid", "PID $(P)$(N)", [Column(380, rows), Column(560, trends)])


def loop_status() -> list[Row]:
    """Why a write may not have reached the loop."""
    return [
        heading("Loop"),
        line("State", Show("State"), Link("loop", "Loop")),
        line("Writes, waiting", Show("Hold"), Show("Pending")),
        last_error(),
    ]


def capture(name: str = "capture", node: str = "$(N)", plots: Sequence[Mapping[str, str]] = ()) -> Screen:
    """Each plot gives the legend of some Data PVs. By default there is one plot, of the first signal."""

    def parameter(label: str, pv: str, kind: type[Entry | Menu]) -> Row:
        return line(label, kind(f"{node}:{pv}"), Show(f"{node}:{pv}_RBV"))

    rows = [
        *parameter_heads("Trigger"),
        parameter("Mode", "mode", Menu),
        parameter("Signal, from 0", "channel", Entry),
        parameter("Level", "level", Entry),
        parameter("Cycles before", "pre", Entry),
        parameter("Arm again", "rearm", Menu),
        parameter("On a fault", "onFault", Menu),
        line("State", Show(f"{node}:State")),
        Row([Button(f"{node}:{action}", action) for action in ("Arm", "Disarm", "Trigger")]),
        heading("The capture shown"),
        line("Number, samples", Show(f"{node}:Number"), Show(f"{node}:Samples")),
        line("Cause", Text(f"{node}:Cause", 2)),
        line("Post-mortems", Show(f"{node}:Unread"), Button(f"{node}:Release", "Release", question="Discard it?")),
        line("Dropped, lost", Show(f"{node}:Dropped"), Show(f"{node}:Lost")),
        *loop_status(),
    ]
    plots = plots or [{f"{node}:Data0": "First signal"}]
    lines = max(24 // len(plots), 6)
    traces = [Row([Plot(each, f"{node}:Time", "Seconds from the trigger", "Value", lines=lines)]) for each in plots]
    return Screen(name, f"Capture $(P){node}", [Column(380, rows), Column(640, [heading("Signals"), *traces])])


def sequence_rows(node: str, commands: Sequence[str]) -> list[Row]:
    buttons = [Button(f"{node}:{command}", command) for command in commands]
    return [
        heading("State"),
        *sequence_state(node),
        *(Row(buttons[first : first + 4]) for first in range(0, len(buttons), 4)),
        line("Last abort", Text(f"{node}:AbortCause", 2)),
        line("No start, because", Text(f"{node}:Blocked", 2)),
        line("Dropped command", Text(f"{node}:Ignored", 2)),
        line("Schedule's warning", Text(f"{node}:ScheduleWarning", 2)),
        heading("Transitions, newest first"),
        Row([Text(f"{node}:Log", 6)]),
    ]


def sequence() -> Screen:
    """The screen that is made from the records also has the commands, the schedule and the waveforms."""
    side = [heading("The last minute"), Row([Trend({"$(N):state": "state"}, "State, from 0")]), *loop_status()]
    return Screen("sequence", "Sequence $(P)$(N)", [Column(480, sequence_rows("$(N)", ["abort"])), Column(480, side)])


def screens(nodes: Sequence[Link] = (), sequences: Sequence[str] = ()) -> list[Screen]:
    return [loop(nodes, sequences), measure(), sampler(), pid(), capture(), sequence()]
