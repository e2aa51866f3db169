"""Box-and-scale: steps 1 and 2 of Costa's section 4.1."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from shiftpair_golden.model.input_format import Box
from shiftpair_hw.core import Memory
from shiftpair_hw.frontend.items import STATUS_WIDTH, items
from shiftpair_hw.logic import buffer_ram, counter, named, shape_for, step


class Axis(wiring.Component):
    """Walks the pixels that each of `cells` cells covers, from `first` to `final` of `size`.

    It stands at `pixel`, which may `end_cell` and the whole walk too. `step` moves it on, and
    `start` or the end takes it back. `first` and `final` must stand still from a cycle before.
    """

    latency = 1

    def __init__(self, *, size: int, cells: int) -> None:
        self._size, self._cells, place = size, cells, shape_for([size - 1])
        given = {"first": In(place), "final": In(place), "start": In(1), "step": In(1)}
        super().__init__(given | {"pixel": Out(place), "ends_cell": Out(1), "ends": Out(1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        cells, shape = self._cells, shape_for([-2 * self._cells, self._size])
        # In units of 1 / cells of a pixel: how far the cell reaches past the next pixel's end.
        reach = Signal(shape, reset_less=True)
        gain = Signal(shape, reset_less=True)
        cell = counter(cells, "cell_number")
        last_cell = Signal()
        moves_on = named(m, reach >= -cells, "moves_on")
        m.d.sync += gain.eq(self.final - self.first + 1 - cells)
        m.d.comb += [self.ends_cell.eq(reach[-1]), self.ends.eq(self.ends_cell & last_cell)]
        with m.If(self.start | (self.step & self.ends)):
            m.d.sync += [self.pixel.eq(self.first), reach.eq(gain - cells)]
            m.d.sync += [cell.eq(0), last_cell.eq(0)]
        with m.Elif(self.step):
            passed = Mux(self.ends_cell, Mux(moves_on, gain, gain + cells), -cells)
            m.d.sync += [self.pixel.eq(self.pixel + moves_on), reach.eq(reach + passed)]
            with m.If(self.ends_cell):
                m.d.sync += [cell.eq(cell + 1), last_cell.eq(cell == cells - 2)]
        return m


def picture_memory(box: Box) -> Memory:
    """A row starts at a power of two, so that an address needs no product."""
    return Memory(box.picture[0] << (box.picture[1] - 1).bit_length(), 1, True)


class Boxer(wiring.Component):
    """Takes a picture's pixels, and then gives the raster's, which takes at most `cycles`."""

    def __init__(self, box: Box) -> None:
        self._box = box
        rows, columns = map(max, box.picture, box.raster, strict=True)
        self.cycles = rows * columns + 4
        self.delay = f"at most {self.cycles:,} cycles from a picture's end to its raster's"
        super().__init__({"i": In(items(1)), "o": Out(items(1))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        i, o, (rows, columns), raster = self.i, self.o, self._box.picture, self._box.raster
        m.submodules.down = down = Axis(size=rows, cells=raster[0])
        m.submodules.across = across = Axis(size=columns, cells=raster[1])
        picture = buffer_ram(m, "picture", 1, depth=picture_memory(self._box).depth)
        write = picture.write_port()
        read = picture.read_port()
        row, column = counter(rows, "row"), counter(columns, "column")
        filling = Signal(init=1)
        settling = Signal(2)
        scanning = Signal()
        inked = Signal()
        status = Signal(STATUS_WIDTH, reset_less=True)
        advance = named(m, o.ready | ~o.valid, "advance")
        taken = named(m, i.valid & i.ready, "taken")
        stepping = named(m, scanning & advance, "stepping")
        done = named(m, stepping & across.ends & down.ends, "done")
        m.d.comb += [
            i.ready.eq(filling & advance),
            write.addr.eq(Cat(column, row)),
            write.data.eq(i.payload.data),
            write.en.eq(taken),
            read.addr.eq(Cat(across.pixel, down.pixel)),
            read.en.eq(stepping),
            *(each.start.eq(~scanning) for each in (down, across)),
            across.step.eq(stepping),
            down.step.eq(stepping & across.ends),
        ]

        # Until there is ink, the box follows the newest pixel, so a blank picture has a blank box.
        with m.If(taken):
            m.d.sync += [step(column, columns), status.eq(i.payload.status)]
            m.d.sync += [
                filling.eq(~i.payload.last),
                inked.eq((inked | write.data) & ~i.payload.last),
            ]
            with m.If(column == columns - 1):
                m.d.sync += step(row, rows)
            with m.If(~inked):
                m.d.sync += down.first.eq(row)
            with m.If(~inked | write.data):
                m.d.sync += down.final.eq(row)
            with m.If(~inked | (write.data & (column < across.first))):
                m.d.sync += across.first.eq(column)
            with m.If(~inked | (write.data & (column > across.final))):
                m.d.sync += across.final.eq(column)
        m.d.sync += settling.eq(Cat(taken & i.payload.last, settling))
        with m.If(settling[-1]):
            m.d.sync += scanning.eq(1)
        with m.If(done):
            m.d.sync += [scanning.eq(0), filling.eq(1)]

        # `line` has the ink so far of each cell in the row, with that of the present cell lowest.
        line = Signal(raster[1])
        fetched, ends_column, ends_row, last = (
            Signal(name=name) for name in ("fetched", "ends_column", "ends_row", "last")
        )
        ink = named(m, line[0] | read.data, "ink")
        with m.If(advance):
            m.d.sync += [fetched.eq(scanning), last.eq(done)]
            m.d.sync += [ends_column.eq(across.ends_cell), ends_row.eq(down.ends_cell)]
            m.d.sync += o.valid.eq(fetched & ends_column & ends_row)
        with m.If(advance & fetched):
            m.d.sync += line.eq(
                Mux(ends_column, Cat(line[1:], ink & ~ends_row), Cat(ink, line[1:]))
            )
            m.d.sync += [
                o.payload.data.eq(ink),
                o.payload.last.eq(last),
                o.payload.status.eq(status),
            ]
        return m
