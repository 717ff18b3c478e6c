"""Random inputs that are more telling than uniform ones: corners, constants, biased bits and related ports."""

from collections.abc import Iterator

import numpy as np

from assay_sandbox.verilog.values import Bits, Dice, PortValues, counting, to_bits

_BIASES = (1 / 32, 1 / 8, 1 / 4, 3 / 4, 7 / 8, 31 / 32)
_HABITS = ("uniform", "biased", "corners", "corners", "constants", "constants", "fields", "few", "small", "kin")
_MOST_CONSTANTS, _MOST_DIFFERENCES, _MOST_SERIAL_BITS = 256, 64, 130


class Habits:
    def __init__(self, ports: list[PortValues], clocks: list[int], dice: Dice, constants: set[int]) -> None:
        self._ports, self._clocks, self._dice = ports, clocks, dice
        self._width = max(1, sum(port.width for port in ports))
        self._corners = {port.width: port.corners() for port in ports}
        self._pools = self._pools_of(constants)

    def _pools_of(self, constants: set[int]) -> dict[int, Bits]:
        """By width: the constants and their neighbours. One bit wide, they come serially, for sequence detectors."""
        chosen = sorted(constants, reverse=True)[:_MOST_CONSTANTS] or [0]
        near = [value + step for value in chosen for step in (0, 0, -1, 1)] + [-value for value in chosen]
        pools = {width: to_bits(near, width) for width in {*self._corners, self._width}}
        serial = [f"0{value:b}" for value in chosen if 16 <= value < 2**64]
        stream = "".join(each + each[::-1] for each in serial).encode()
        return pools | {1: np.frombuffer(stream, np.uint8)[:, None] - ord("0")}

    def each_constant(self, most_rows: int) -> Bits:
        """On each port in turn, on all at once, and across their concatenation."""

        def parts() -> Iterator[Bits]:
            count = len(self._pools[self._width])
            together = self._dice.bits(count, self._width)
            for port in self._ports:
                if port.width > 1:
                    alone = self._dice.bits(count, self._width)
                    alone[:, port.columns] = together[:, port.columns] = self._pools[port.width]
                    yield alone
            yield from (together, self._pools[self._width])

        return np.concatenate(list(parts()))[: min(most_rows, 8 * _MOST_CONSTANTS)]

    def each_difference(self) -> Iterator[Bits]:
        """Ports of one width are equal, but for each bit in turn: what a comparator or a carry chain gets wrong."""
        for width in sorted({port.width for port in self._ports}):
            if len(alike := [port for port in self._ports if port.width == width]) > 1 and width > 1:
                places = self._dice.order(width)[:_MOST_DIFFERENCES]
                rows, common = self._dice.bits(len(places), self._width), self._dice.bits(len(places), width)
                for port in alike:
                    rows[:, port.columns] = common
                rows[np.arange(len(places)), alike[0].columns.start + places] ^= 1
                yield rows

    def each_serially(self, controls: list[int]) -> Iterator[Bits]:
        """The largest constants, bit by bit on each of some columns, while the others stay high as enables do."""
        stream = self._pools[1][:_MOST_SERIAL_BITS, 0]
        for column in controls if len(stream) else ():
            rows = self._dice.bits(len(stream), self._width)
            rows[:, controls] = 1
            rows[:, column] = stream
            yield rows

    def phase(self, count: int, *, timed: bool) -> Bits:
        """Each port keeps one habit for the length of a phase."""
        dice, rows = self._dice, np.zeros((count, self._width), np.uint8)
        latest: dict[int, Bits] = {}
        plain = dice.choice((True, False, False, False))
        for port in self._ports:
            if port.columns.start in self._clocks and port.width == 1:
                continue
            values = dice.bits(count, port.width) if plain else self._habit(count, port.width, latest)
            if timed and not plain and dice.choice((True, False, False)):
                values = dice.held(values, dice.choice((1 / 32, 1 / 8, 1 / 3)))
            rows[:, port.columns] = latest[port.width] = values
        return rows

    def _habit(self, count: int, width: int, latest: dict[int, Bits]) -> Bits:
        dice, pool = self._dice, self._pools[width]
        if width == 1:
            if len(pool) and dice.choice((True, False, False, False)):
                return pool[(dice.below(len(pool), 1) + np.arange(count)) % len(pool)]
            return dice.bits(count, 1, dice.choice((0, 1, 1 / 2, 1 / 2, *_BIASES)))
        match dice.choice(_HABITS):
            case "fields":  # a few long runs of equal bits
                edges = dice.bits(count, width, max(1 / 256, min(1 / 2, 2 / width)))
                return np.bitwise_xor.accumulate(edges, axis=1) ^ dice.bits(count, 1)
            case "biased":
                return dice.bits(count, width, dice.choice(_BIASES))
            case "corners":
                return self._corners[width][dice.below(len(self._corners[width]), count)]
            case "constants":
                return pool[dice.below(len(pool), count)]
            case "few":
                return dice.bits(4, width)[dice.below(4, count)]
            case "small":
                return counting(count, width)[dice.order(count)]
            case "kin" if width in latest:  # equal to another port, or its complement, give or take a bit
                flips = dice.bits(count, width, max(1 / 256, 1 / (2 * width)))
                return latest[width] ^ flips ^ dice.bits(count, 1, 1 / 4)
        return dice.bits(count, width)
