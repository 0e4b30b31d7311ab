//! Gathers rows whose fields differ under one header of dotted paths.

use std::collections::HashMap;
use std::io::{self, Write};

use serde_json::Value;

use crate::record::flat;

#[derive(Default)]
pub struct Sheet {
    /// In the order they were first seen, which is that of the cells in `rows`.
    paths: Vec<String>,
    index_of: HashMap<String, usize>,
    /// The order to print them in: a late column goes beside its neighbour, not last.
    order: Vec<usize>,
    /// Only the cells that have something in them, so that rare columns cost the other rows nothing.
    rows: Vec<(Box<[u32]>, csv::StringRecord)>,
}

impl Sheet {
    /// Gives the sheet the columns of `row`, so that they don't depend on what was measured.
    pub fn with_columns_of(row: &Value) -> Self {
        let mut sheet = Self::default();
        sheet.push(row, |_, _| String::new());
        sheet.rows.clear();
        sheet
    }

    pub fn push(&mut self, row: &Value, cell: impl Fn(&str, &Value) -> String) {
        let (mut columns, mut cells) = (Vec::new(), Vec::new());
        let mut previous = None;
        flat::leaves(row, &mut |path, value| {
            let column = self.column(path, previous);
            previous = Some(column);
            let text = cell(path, value);
            if !text.is_empty() {
                columns.push(column as u32);
                cells.push(text);
            }
        });
        let mut packed = csv::StringRecord::with_capacity(cells.iter().map(String::len).sum(), cells.len());
        packed.extend(cells);
        self.rows.push((columns.into(), packed));
    }

    fn column(&mut self, path: &str, previous: Option<usize>) -> usize {
        if let Some(&known) = self.index_of.get(path) {
            return known;
        }
        let new = self.paths.len();
        let after = self.order.iter().rposition(|&column| Some(column) == previous);
        self.order.insert(after.map_or(0, |at| at + 1), new);
        self.paths.push(path.into());
        self.index_of.insert(path.into(), new);
        new
    }

    fn filled(&self) -> Vec<bool> {
        let mut filled = vec![false; self.paths.len()];
        self.rows.iter().flat_map(|(columns, _)| columns).for_each(|&column| filled[column as usize] = true);
        filled
    }

    fn rows_under<'a>(&'a self, shown: &'a [usize]) -> impl Iterator<Item = Vec<&'a str>> {
        self.rows.iter().map(move |(columns, cells)| {
            let mut all = vec![""; self.paths.len()];
            columns.iter().zip(cells).for_each(|(&column, cell)| all[column as usize] = cell);
            shown.iter().map(|&column| all[column]).collect()
        })
    }

    /// The paths and rows, without the columns that are empty throughout.
    pub fn filled_columns(&self) -> (Vec<&str>, Vec<Vec<String>>) {
        let filled = self.filled();
        let shown: Vec<usize> = self.order.iter().copied().filter(|&column| filled[column]).collect();
        let rows = self.rows_under(&shown).map(|row| row.into_iter().map(String::from).collect()).collect();
        (shown.iter().map(|&column| self.paths[column].as_str()).collect(), rows)
    }

    pub fn write_csv(&self, out: &mut impl Write) -> io::Result<()> {
        // `power` is null in some rows and has fields in others: only the fields are columns.
        let is_parent = |path: &str| {
            self.paths.iter().any(|other| other.strip_prefix(path).is_some_and(|rest| rest.starts_with('.')))
        };
        let filled = self.filled();
        let shown: Vec<usize> = self
            .order
            .iter()
            .copied()
            .filter(|&column| filled[column] || !is_parent(&self.paths[column]))
            .collect();
        if shown.is_empty() {
            return Ok(());
        }
        let mut writer = csv::Writer::from_writer(out);
        writer.write_record(shown.iter().map(|&column| flat::guarded(&self.paths[column]))).map_err(plain)?;
        self.rows_under(&shown).try_for_each(|row| writer.write_record(row)).map_err(plain)?;
        writer.flush()
    }
}

/// Keeps a closed pipe recognisable as one.
fn plain(error: csv::Error) -> io::Error {
    match error.kind() {
        csv::ErrorKind::Io(cause) if cause.kind() == io::ErrorKind::BrokenPipe => cause.kind().into(),
        _ => error.into(),
    }
}
