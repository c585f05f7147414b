"""Words how a fault is spread over the nodes, where that tells something."""

from __future__ import annotations

from collections.abc import Iterator

from firstfault.advise.values import inert
from firstfault.model.text import Text
from firstfault.reason.analysis import Analysis
from firstfault.reason.faults import Fault

OF_A_NODE = ("storage", "environment")  # what one node can have and another lack
FEWEST_NODES = 3  # of two, one may only have been quicker

ALL_BUT_ONE = Text(
    "This struck {count} of the {total} nodes, all but {host}. Look for what only that node has,"
    " such as a file on its own disk.",
    "{total} 个节点中有 {count} 个出现该故障，只有 {host} 没有。请排查只有该节点才有的东西，例如其本地磁盘上的文件。",
)
ONLY_ONE = Text(
    "Of {total} nodes, only {host} reported this. Compare its mounts, packages and driver with the others'.",
    "{total} 个节点中只有 {host} 报告了该故障。请对比它与其他节点的挂载、软件包和驱动。",
)


def spread_over_nodes(fault: Fault, analysis: Analysis) -> Iterator[Text]:
    ranks = [actor for actor in analysis.roster.actors if actor.is_rank]
    hosts = {actor.host for actor in ranks} if fault.category in OF_A_NODE else set()
    struck = {actor.host for actor in fault.culprits.actors}
    if len(hosts) < FEWEST_NODES or None in hosts or not struck <= hosts:
        return
    if len(hosts - struck) == 1:
        yield ALL_BUT_ONE.fill(count=len(struck), total=len(hosts), host=_name_of(hosts - struck))
    elif len(struck) == 1 and len(fault.culprits.actors) > 1:
        yield ONLY_ONE.fill(total=len(hosts), host=_name_of(struck))


def _name_of(one_host: set[str | None]) -> str:
    return inert(str(min(one_host, key=str)))
