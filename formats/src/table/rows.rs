//! Stores a table's cells in one string, so that millions of rows need little more memory than their file.

/// Offsets fit in 32 bits, because files and workbooks are limited to far less than 4 GB.
#[derive(Clone)]
pub struct Rows {
    text: String,
    /// Where each cell starts in the text, and where the last one ends.
    bounds: Vec<u32>,
    extents: Vec<Extent>,
}

#[derive(Clone, Copy)]
struct Extent {
    line: u32,
    first_cell: u32,
    width: u32,
}

#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub line: usize,
    text: &'a str,
    bounds: &'a [u32],
}

impl Default for Rows {
    fn default() -> Self {
        Self::with_capacity(0, 0, 0)
    }
}

impl Rows {
    pub fn with_capacity(bytes: usize, cells: usize, rows: usize) -> Self {
        let mut bounds = Vec::with_capacity(cells + 1);
        bounds.push(0);
        Self { text: String::with_capacity(bytes), bounds, extents: Vec::with_capacity(rows) }
    }

    /// Adds a row, unless it is empty. Line numbers must not decrease.
    pub fn push(&mut self, line: usize, cells: impl IntoIterator<Item = impl AsRef<str>>) {
        let (first_cell, length) = (self.bounds.len() - 1, self.text.len());
        for cell in cells {
            self.text.push_str(cell.as_ref());
            self.bounds.push(self.text.len() as u32);
        }
        if self.text.len() == length {
            self.bounds.truncate(first_cell + 1);
        } else {
            let width = (self.bounds.len() - 1 - first_cell) as u32;
            self.extents.push(Extent { line: line as u32, first_cell: first_cell as u32, width });
        }
    }

    pub fn len(&self) -> usize {
        self.extents.len()
    }

    pub fn is_empty(&self) -> bool {
        self.extents.is_empty()
    }

    pub fn row(&self, index: usize) -> Row<'_> {
        Row::new(&self.text, &self.bounds, self.extents[index])
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Row<'_>> + ExactSizeIterator + Clone {
        (0..self.len()).map(|index| self.row(index))
    }

    pub fn first(&self) -> Option<Row<'_>> {
        self.iter().next()
    }

    pub fn on_line(&self, line: u32) -> Option<Row<'_>> {
        self.extents.binary_search_by_key(&line, |extent| extent.line).ok().map(|index| self.row(index))
    }

    pub fn has(&self, character: char) -> bool {
        self.text.contains(character)
    }

    pub fn retain(&mut self, is_kept: impl Fn(Row) -> bool) {
        self.extents.retain(|&extent| is_kept(Row::new(&self.text, &self.bounds, extent)));
    }

    /// Removes a range of rows, and returns their cells.
    pub fn take(&mut self, rows: std::ops::Range<usize>) -> Vec<Vec<String>> {
        let taken = rows.clone().map(|index| self.row(index).cells().map(String::from).collect()).collect();
        self.extents.drain(rows);
        taken
    }
}

impl<'a> Row<'a> {
    fn new(text: &'a str, bounds: &'a [u32], Extent { line, first_cell, width }: Extent) -> Self {
        Self {
            line: line as usize,
            text,
            bounds: &bounds[first_cell as usize..=(first_cell + width) as usize],
        }
    }

    /// The text of a cell. It is empty if the row has no such column.
    pub fn text(self, column: usize) -> &'a str {
        match self.bounds.get(column..=column + 1) {
            Some(&[from, to]) => &self.text[from as usize..to as usize],
            _ => "",
        }
    }

    pub fn cells(self) -> impl DoubleEndedIterator<Item = &'a str> + Clone {
        (0..self.width()).map(move |column| self.text(column))
    }

    pub fn width(self) -> usize {
        self.bounds.len() - 1
    }

    pub fn filled_width(self) -> usize {
        self.width() - self.cells().rev().take_while(|cell| cell.is_empty()).count()
    }
}
