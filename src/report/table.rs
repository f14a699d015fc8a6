//! Aligned tables for a terminal.

use std::fmt::Display;
use std::io::{self, Write};

use anstyle::Style;
use unicode_width::UnicodeWidthStr;

use super::terminal::{DIM, PLAIN, inert};

pub struct Cell {
    /// With its styles.
    text: String,
    width: usize,
}

impl Cell {
    pub fn plain(text: impl Display) -> Cell {
        Cell::styled(PLAIN, text)
    }

    pub fn styled(style: Style, text: impl Display) -> Cell {
        let text = text.to_string();
        let text = inert(&text);
        Cell { width: text.width(), text: format!("{style}{text}{style:#}") }
    }

    /// One cell of several pieces, each in its own style.
    pub fn joined(pieces: impl IntoIterator<Item = Cell>) -> Cell {
        pieces.into_iter().fold(Cell::plain(""), |all, piece| Cell {
            text: all.text + &piece.text,
            width: all.width + piece.width,
        })
    }
}

#[derive(Default)]
pub struct Table {
    rows: Vec<Vec<Cell>>,
    right_aligned: Vec<bool>,
    indent: usize,
}

impl Table {
    /// A heading that begins with `>` aligns its column to the right.
    pub fn with_headings(headings: &[&str]) -> Table {
        let cells =
            headings.iter().map(|heading| Cell::styled(DIM, heading.trim_start_matches('>')));
        let right_aligned = headings.iter().map(|heading| heading.starts_with('>')).collect();
        Table { rows: vec![cells.collect()], right_aligned, indent: 0 }
    }

    pub fn indented(self, indent: usize) -> Table {
        Table { indent, ..self }
    }

    pub fn push(&mut self, row: impl IntoIterator<Item = Cell>) {
        self.rows.push(row.into_iter().collect());
    }

    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        let mut widths = vec![0; self.rows.iter().map(Vec::len).max().unwrap_or(0)];
        for row in &self.rows {
            for (width, cell) in widths.iter_mut().zip(row) {
                *width = cell.width.max(*width);
            }
        }
        for row in &self.rows {
            // Spaces wait for text to follow, so that no line ends in them.
            let mut spaces = self.indent;
            for (column, cell) in row.iter().enumerate() {
                let padding = widths[column] - cell.width;
                let before =
                    if self.right_aligned.get(column) == Some(&true) { padding } else { 0 };
                spaces += before;
                if cell.width > 0 {
                    write!(out, "{}{}", " ".repeat(std::mem::take(&mut spaces)), cell.text)?;
                }
                spaces += padding - before + 2;
            }
            writeln!(out)?;
        }
        Ok(())
    }
}
