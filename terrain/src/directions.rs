//! A raster of flow directions. It is read in blocks, and only where a basin reaches.

use gauges::{Cell, RasterGrid, Window};

use crate::{
    Encoding, Error, Result, SourceError,
    encoding::{NO_DATA, STEPS},
};

/// The side of a block, in cells. It divides the side of a HydroSHEDS tile, so no block needs two tiles.
const BLOCK: usize = 240;

type Block = [[u8; BLOCK]; BLOCK];
type Reader<'a> = dyn FnMut(Window) -> std::result::Result<Vec<u8>, SourceError> + 'a;

pub struct Directions<'a> {
    pub grid: RasterGrid,
    /// No basin is followed beyond this size.
    pub(crate) max_cells: usize,
    is_global: bool,
    /// By row.
    cell_areas_km2: Vec<f64>,
    decoded: [u8; 256],
    read: Box<Reader<'a>>,
    blocks: Vec<Option<Box<Block>>>,
}

/// What lies upstream of a cell.
pub(crate) struct Upstream {
    /// The first is the cell itself. On a global grid, their columns run on past its edges.
    pub cells: Vec<Cell>,
    /// Infinite if there are more than `max_cells`.
    pub area_km2: f64,
    pub borders_no_data: bool,
}

impl<'a> Directions<'a> {
    /// `read` gives the file's values in a window, which lies inside the grid.
    pub fn new(
        grid: RasterGrid,
        encoding: Encoding,
        max_cells: usize,
        read: impl FnMut(Window) -> std::result::Result<Vec<u8>, SourceError> + 'a,
    ) -> Self {
        let blocks = (grid.rows as usize).div_ceil(BLOCK) * (grid.columns as usize).div_ceil(BLOCK);
        Self {
            grid,
            max_cells,
            is_global: grid.is_global(),
            cell_areas_km2: (0..grid.rows).map(|row| grid.cell_area_km2(row)).collect(),
            decoded: encoding.directions(),
            read: Box::new(read),
            blocks: vec![None; blocks],
        }
    }

    pub(crate) fn cell_area_km2(&self, row: i32) -> f64 {
        self.cell_areas_km2.get(row as usize).copied().unwrap_or(0.0)
    }

    /// Whether a neighbour of the cell lies outside the grid.
    pub(crate) fn is_on_edge(&self, Cell { row, column }: Cell) -> bool {
        [0, self.grid.rows - 1].contains(&row)
            || !self.is_global && [0, self.grid.columns - 1].contains(&column)
    }

    /// The block of a cell, and the cell's row and column in it. `None` outside the grid.
    #[inline]
    fn block(&mut self, mut cell: Cell) -> Result<Option<(&Block, usize, usize)>> {
        if self.grid.window().index(cell).is_none() {
            cell.column = cell.column.rem_euclid(self.grid.columns);
            if !self.is_global || self.grid.window().index(cell).is_none() {
                return Ok(None);
            }
        }
        let (row, column) = (cell.row as usize, cell.column as usize);
        let index = row / BLOCK * (self.grid.columns as usize).div_ceil(BLOCK) + column / BLOCK;
        if self.blocks[index].is_none() {
            self.blocks[index] = Some(self.read_block(cell)?);
        }
        Ok(self.blocks[index].as_deref().map(|block| (block, row % BLOCK, column % BLOCK)))
    }

    #[inline(never)]
    fn read_block(&mut self, Cell { row, column }: Cell) -> Result<Box<Block>> {
        let side = BLOCK as i32;
        let (row, column) = (row - row % side, column - column % side);
        let (rows, columns) = (side.min(self.grid.rows - row), side.min(self.grid.columns - column));
        let window = Window { north_west: Cell { row, column }, rows, columns };
        let values = (self.read)(window).map_err(Error::UnreadableDirections)?;
        #[expect(clippy::large_stack_arrays, reason = "58 kB fit on any stack")]
        let mut block = Box::new([[NO_DATA; BLOCK]; BLOCK]);
        for (directions, values) in block.iter_mut().zip(values.chunks(columns as usize)) {
            for (direction, &value) in directions.iter_mut().zip(values) {
                *direction = self.decoded[usize::from(value)];
            }
        }
        Ok(block)
    }

    #[inline]
    pub(crate) fn at(&mut self, cell: Cell) -> Result<u8> {
        Ok(self.block(cell)?.map_or(NO_DATA, |(block, row, column)| block[row][column]))
    }

    /// The directions in a window, row by row.
    pub(crate) fn within(&mut self, window: Window) -> Result<Vec<u8>> {
        let (mut directions, width) = (Vec::with_capacity(window.cell_count()), self.grid.columns);
        for row in 0..window.rows {
            let mut done = 0;
            while done < window.columns {
                let cell = window.north_west.moved([row, done]);
                let wanted = (window.columns - done).min(width - cell.column.rem_euclid(width)) as usize;
                let run =
                    self.block(cell)?.map_or(&[NO_DATA][..], |(block, row, column)| &block[row][column..]);
                let run = &run[..run.len().min(wanted)];
                directions.extend_from_slice(run);
                done += run.len() as i32;
            }
        }
        Ok(directions)
    }

    /// The direction of each neighbour.
    #[inline]
    fn neighbours(&mut self, cell: Cell) -> Result<[u8; 8]> {
        let is_last_column = cell.column.rem_euclid(self.grid.columns) == self.grid.columns - 1;
        let mut neighbours = [NO_DATA; 8];
        match self.block(cell)? {
            Some((block, row, column))
                if (1..BLOCK - 1).contains(&row) && (1..BLOCK - 1).contains(&column) && !is_last_column =>
            {
                neighbours = STEPS.map(|[rows, columns]| {
                    block[row.wrapping_add_signed(rows as isize)]
                        [column.wrapping_add_signed(columns as isize)]
                });
            }
            _ => {
                for (neighbour, step) in neighbours.iter_mut().zip(STEPS) {
                    *neighbour = self.at(cell.moved(step))?;
                }
            }
        }
        Ok(neighbours)
    }

    /// Goes upstream from `start`, the nearest cells first, and only into those cells that `is_entered` accepts.
    pub(crate) fn upstream(
        &mut self,
        start: Cell,
        mut is_entered: impl FnMut(Cell) -> bool,
    ) -> Result<Upstream> {
        let (mut cells, mut area_km2, mut done, mut borders_no_data) = (vec![start], 0.0, 0, false);
        while let Some(&cell) = cells.get(done) {
            if cells.len() > self.max_cells {
                return Ok(Upstream { cells, area_km2: f64::INFINITY, borders_no_data });
            }
            (area_km2, done) = (area_km2 + self.cell_area_km2(cell.row), done + 1);
            let neighbours = self.neighbours(cell)?;
            borders_no_data |= neighbours.contains(&NO_DATA);
            // One bit for each neighbour that drains into the cell.
            let mut inflows = (0..8)
                .fold(0_u8, |bits, to| bits | u8::from(neighbours[usize::from(to)] == (to + 4) % 8) << to);
            while inflows != 0 {
                let neighbour = cell.moved(STEPS[inflows.trailing_zeros() as usize]);
                inflows &= inflows - 1;
                if is_entered(neighbour) {
                    cells.push(neighbour);
                }
            }
        }
        Ok(Upstream { cells, area_km2, borders_no_data })
    }

    /// Whether the raster has been cut out along the divide of a basin. Its border then has almost no data.
    pub fn is_cut_along_divide(&mut self) -> Result<bool> {
        let (mut with_data, mut all) = (0, 0);
        for cell in self.grid.window().border() {
            (with_data, all) = (with_data + usize::from(self.at(cell)? != NO_DATA), all + 1);
        }
        Ok(50 * with_data < all)
    }
}
