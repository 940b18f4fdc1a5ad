"""Turns breakpoint hits into nodes that have been computed.

Every hit says the same thing: all nodes before some index are done. The first thread to reach a
node proves that for the one before it, since ggml ends each node with a barrier, and no thread has
begun the new one. The ends of the CPU's part and of the whole graph cover the last node and the
nodes of other back ends.
"""

from __future__ import annotations

import re

from mlpeek.errors import PeekError
from mlpeek.runtimes.ggml.execution.plan import Plan
from mlpeek.runtimes.ggml.execution.position import COMPUTING, locate
from mlpeek.runtimes.ggml.execution.run import Run
from mlpeek.runtimes.ggml.execution.step import steps_between
from mlpeek.runtimes.ggml.graph import Graph, read_graph, whole_graph
from mlpeek.runtimes.protocol import Listener
from mlpeek.target.hooks import Handler, Hit, Hooks, ReturnPoint
from mlpeek.target.protocol import Stack, Target

_GRAPH_HOOKS = ("ggml_backend_sched_graph_compute_async", "ggml_backend_graph_compute")
_CPU_HOOK = "ggml_graph_compute"
_NODE_HOOK = "ggml_cpu_extra_compute_forward"
FUSED_HOOK = "ggml_compute_forward_rms_norm_mul_fused"
_WORKER = re.compile(r"_thread|_omp_|omp_outlined")


class _Call:
    """A graph that a thread has asked to be computed."""

    def __init__(self, graph: Graph, number: int) -> None:
        self.graph = graph
        self.number = number
        self.cpu_end = 0  # where the latest part that the CPU was given ends
        self.started: int | None = None  # the latest node to reach a hook in that part
        self.run: Run | None = None  # Its nodes are read only if it is watched.


class Tracker:
    def __init__(self) -> None:
        self._hooks: Hooks | None = None
        self._first: int | None = None
        self._armed: frozenset[str] = frozenset()
        self.reset()

    def reset(self) -> None:
        self.graphs = 0
        self._calls: dict[int, _Call] = {}  # by thread
        self._latest: _Call | None = None
        self._has_moved = True
        self._arm()

    def resumed(self) -> None:
        self._has_moved = True

    def follow(self, target: Target, hooks: Hooks, listener: Listener, first: int | None) -> None:
        """Hooks that are no longer wanted go at their next hit; until then the position is good."""
        self._hooks, self._listener, self._first = hooks, listener, first
        if first is None:
            return
        if target.kind != "core" and not any(call.run for call in self._calls.values()):
            self._adopt(target)
        self._arm()

    def latest_run(self) -> tuple[Run | None, bool]:
        """The run that was watched last, and whether the hooks know where it is now."""
        call = self._latest
        if not call or not call.run:
            return None, False
        if call.started is not None:
            call.run.running = call.started if self._has_moved else None
        return call.run, not self._has_moved or call.started is not None

    def _is_watched(self, call: _Call) -> bool:
        return self._first is not None and call.number >= self._first

    def _arm(self) -> None:
        handlers: dict[str, Handler] = {}
        if self._first is not None:
            handlers = {
                **dict.fromkeys(_GRAPH_HOOKS, self._graph_begins),
                _CPU_HOOK: self._part_begins,
            }
            if self.graphs >= self._first:
                handlers.update(
                    {_NODE_HOOK: self._node_begins, FUSED_HOOK: self._fused_pair_begins}
                )
        if self._hooks and self._armed != handlers.keys():
            self._armed = frozenset(handlers)
            self._hooks.at_entries(handlers)

    def _let_go(self) -> bool:
        self._calls.clear()
        self._latest = None
        self._arm()
        return False

    def _begin(self, thread: int, graph: Graph) -> _Call:
        self.graphs += 1
        self._calls[thread] = self._latest = _Call(graph, self.graphs)
        self._arm()
        return self._latest

    def _graph_argument(self, hit: Hit, index: int) -> Graph | None:
        try:
            graph = read_graph(hit.target(), hit.argument(index), is_certain=True)
        except PeekError as error:
            self._listener.tell(f"a graph is not checked: {error}")
            return None
        return graph._replace(caller=hit.address()) if graph.n_nodes else None

    def _graph_begins(self, hit: Hit) -> bool:
        if self._first is None:
            return self._let_go()
        if graph := self._graph_argument(hit, 1):
            call = self._begin(hit.thread_id(), graph)
            if self._is_watched(call):
                self._await(hit.return_point(), call, graph.n_nodes)
        return False

    def _enter_part(self, thread: int, part: Graph) -> tuple[_Call, int]:
        """The call that a part belongs to, and the part's first node."""
        call = self._calls.get(thread)
        place = call.graph.place_of(part) if call else None
        if not call or not place or place.start < call.cpu_end:
            call = self._begin(thread, whole_graph(part))
            place = call.graph.place_of(part) or range(0)
            if self._is_watched(call):
                self._run_of(call).done = place.start
        call.cpu_end = place.stop
        return call, place.start

    def _part_begins(self, hit: Hit) -> bool:
        if self._first is None:
            return self._let_go()
        if not (part := self._graph_argument(hit, 0)):
            return False
        call, start = self._enter_part(hit.thread_id(), part)
        if not self._is_watched(call):
            return False
        self._await(hit.return_point(), call, call.cpu_end)
        return self._advance(call, start, None)

    def _await(self, point: ReturnPoint, call: _Call, end: int) -> None:
        def returned(hit: Hit) -> bool:
            if self._first is None:
                return self._let_go()
            if call.run and call.started is None and end == call.cpu_end:
                self._warn_if_unhooked(call.run, end)
            failed = hit.status()
            if (failed or end == call.graph.n_nodes) and self._calls.get(point.thread) is call:
                del self._calls[point.thread]
            if not failed:
                return self._advance(call, end, None)
            # The graph was aborted after the node that had started, and the rest never ran.
            should_stop = call.started is not None and self._advance(call, call.started + 1, None)
            self._latest = call if should_stop else None
            return should_stop

        if self._hooks:
            self._hooks.at_return(point, returned)

    def _warn_if_unhooked(self, run: Run, end: int) -> None:
        if any(run.plan.writes[run.done : end]):
            self._listener.tell(
                "this ggml lacks the per-node hooks, so each graph is checked only at its end,"
                " where reused memory hides most nodes"
            )

    def _fused_pair_begins(self, hit: Hit) -> bool:
        return self._node_begins(hit, is_fused=True)

    def _node_begins(self, hit: Hit, *, is_fused: bool = False) -> bool:
        if self._first is None:
            return self._let_go()
        address = hit.argument(1)
        for call in self._calls.values():
            if not call.run or (index := call.run.plan.index.get(address)) is None:
                continue
            if call.started is not None and index <= call.started:
                # Another thread was first. If that one is stopped, this one must not run on.
                return not self._has_moved and hit.stops_one_thread()
            run = call.run
            if not run.is_placed:
                run.is_placed, run.done = True, index
            if is_fused:
                run.fused.add(index)
            should_stop = self._advance(call, index, index + is_fused)
            run.gauge.measure_doomed_inputs(index)
            return should_stop
        return False

    def _run_of(self, call: _Call) -> Run:
        call.run = call.run or Run(Plan(call.graph), call.number)
        return call.run

    def _advance(self, call: _Call, end: int, starting: int | None) -> bool:
        run = self._run_of(call)
        start = run.done if run.is_placed else end
        unhooked = start if call.started is None else call.started + 1
        try:
            run.done, run.running, run.is_placed = end, None, True
            steps = steps_between(run, start, end, is_late=any(run.plan.writes[unhooked:end]))
            should_stop = self._listener.passed(steps)
        except KeyboardInterrupt:
            run.done = start
            raise
        except PeekError as error:
            should_stop = True
            self._listener.tell(str(error))
        call.started, self._latest, self._has_moved = starting, call, not should_stop
        return should_stop

    def _adopt(self, target: Target) -> None:
        """Joins a graph that is already running, as after attaching."""
        stacks = target.stacks()
        position = locate(target, stacks)
        callers = [stack for stack in stacks if _returns(stack)]
        if not position or not position.part or not callers:
            return
        returns = _returns(callers[0])
        on_cpu = [point for function, point in returns if function == _CPU_HOOK]
        if not (on_cpu or position.is_at_start or position.node is not None):
            return  # It is between parts, so the next one will tell.
        known = self._calls.get(callers[0].thread)
        if known:
            known.cpu_end = 0
        call, start = self._enter_part(callers[0].thread, position.part)
        if not self._is_watched(call):
            return
        run = self._run_of(call)
        run.done = start + (position.node or 0)
        run.is_placed = position.is_at_start or position.node is not None
        call.started = None if position.node is None else run.done
        self._await(returns[-1][1], call, call.graph.n_nodes)
        if on_cpu:
            self._await(on_cpu[0], call, call.cpu_end)
        else:
            call.cpu_end = 0


def _returns(stack: Stack) -> list[tuple[str, ReturnPoint]]:
    """Where each function that is computing a graph will return to, innermost first."""
    return [
        (frame.function, ReturnPoint(stack.thread, caller.pc))
        for frame, caller in zip(stack.frames, stack.frames[1:])
        if COMPUTING.search(frame.function) and not _WORKER.search(frame.function)
    ]


TRACKER = Tracker()
