//! Converts both formats of a weather table into text cells under identified columns.

use std::collections::BTreeMap;

use serde::Deserialize;
use toml::{Spanned, Value};

use super::columns::{Column, Field};
use crate::io::table::{DELIMITERS, DETECTION_ROW_COUNT, Row, iter_rows};

pub(super) struct CellTable {
    /// One for each cell of a row. It is `None` if that cell is not read.
    columns: Vec<Option<Column>>,
    pub rows: Vec<Row>,
    pub ignored_columns: Vec<String>,
    /// Whether the format fixes the decimal mark as a point.
    pub has_decimal_point: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TomlFile {
    #[serde(alias = "periods")]
    period: Vec<Spanned<BTreeMap<String, Value>>>,
}

impl CellTable {
    pub fn from_csv(text: &str) -> Result<Self, String> {
        let count_fields = |row: &Row| row.cells.iter().filter_map(Column::from_header).count();
        let candidates = DELIMITERS.into_iter().flat_map(|delimiter| {
            iter_rows(text, delimiter)
                .take(DETECTION_ROW_COUNT)
                .enumerate()
                .map(move |(index, row)| (delimiter, index, row))
        });
        // Spaces also separate the words of a title or a header, so they are the delimiter only if no other is.
        let (delimiter, header_index, header) = candidates
            .filter(|(.., row)| count_fields(row) > 1)
            .min_by_key(|(delimiter, _, row)| (*delimiter == b' ', std::cmp::Reverse(count_fields(row))))
            .ok_or(
                "no header names the columns; expected time or duration, snowfall, wind, wind-from and temperature",
            )?;
        let is_total = |cell: &str| ["total", "sum"].iter().any(|word| cell.eq_ignore_ascii_case(word));
        let is_period = |row: &Row| !row.is_comment() && row.cells != header.cells && !row.cells.iter().any(is_total);
        let mut rows = iter_rows(text, delimiter).skip(header_index + 1).filter(is_period).peekable();
        let units = rows.next_if(|row| !row.cells.as_slice().contains(|character: char| character.is_ascii_digit()));

        let mut table = Self::new(header.cells.iter().collect(), rows.collect(), false)?;
        for (column, unit) in table.columns.iter_mut().zip(units.iter().flat_map(|row| &row.cells)) {
            column.iter_mut().filter(|column| column.unit.is_empty()).for_each(|column| {
                column.unit = unit.trim_matches(['(', ')', '[', ']', '-']).to_lowercase();
            });
        }
        let has_extra_cells = |row: &&Row| row.cells.iter().skip(header.cells.len()).any(|cell| !cell.is_empty());
        match table.rows.iter().find(has_extra_cells) {
            Some(Row { line_number, cells }) => {
                Err(format!("line {line_number} has {} cells, but the header has {}", cells.len(), header.cells.len()))
            }
            None => Ok(table),
        }
    }

    pub fn from_toml(text: &str) -> Result<Self, String> {
        let periods = toml::from_str::<TomlFile>(text).map_err(|error| error.to_string())?.period;
        let (mut headers, mut line_numbers, mut line_number, mut offset) = (Vec::new(), Vec::new(), 1, 0);
        for period in &periods {
            let start = period.span().start.max(offset);
            line_number += text[std::mem::replace(&mut offset, start)..start].matches('\n').count();
            line_numbers.push(line_number);
            for key in period.get_ref().keys().map(String::as_str) {
                if Column::from_header(key).is_none() {
                    return Err(format!(
                        "line {line_number}: {key:?} is not time, duration, snowfall, wind, wind-from, temperature or material"
                    ));
                }
                headers.extend((!headers.contains(&key)).then_some(key));
            }
        }
        let format_value = |value: &Value| match value {
            Value::String(text) => text.trim().to_owned(),
            Value::Datetime(timestamp) => timestamp.to_string(),
            _ => value.to_string(),
        };
        let create_row = |(period, line_number): (&Spanned<BTreeMap<String, Value>>, usize)| Row {
            line_number,
            cells: headers.iter().map(|&key| period.get_ref().get(key).map(format_value).unwrap_or_default()).collect(),
        };
        let rows = periods.iter().zip(line_numbers).map(create_row).collect();
        Self::new(headers, rows, true)
    }

    fn new(headers: Vec<&str>, rows: Vec<Row>, has_decimal_point: bool) -> Result<Self, String> {
        let columns = headers.iter().copied().map(Column::from_header).collect();
        let mut table = Self { columns, rows, ignored_columns: Vec::new(), has_decimal_point };
        for (index, &header) in headers.iter().enumerate() {
            let first_column = table.columns[index].as_ref().and_then(|column| table.find_column(column.field));
            match (first_column, Field::find_misspelt(header)) {
                (Some((first_index, column)), _) if first_index < index => {
                    let (first_header, name) = (headers[first_index], column.field.get_name());
                    return Err(format!("both {first_header:?} and {header:?} give the {name}; keep one"));
                }
                (None, Some(field)) if table.find_column(field).is_none() => {
                    return Err(format!("{header:?} is not a column; did you mean {}?", field.get_name()));
                }
                (None, _) if !header.is_empty() => table.ignored_columns.push(header.to_owned()),
                _ => {}
            }
        }
        if table.find_column(Field::Snowfall).is_none() {
            return Err("no column is called snowfall, for the depth of fresh snow in each period".to_owned());
        }
        Ok(table)
    }

    pub fn find_column(&self, field: Field) -> Option<(usize, &Column)> {
        let mut columns = self.columns.iter().enumerate();
        columns.find_map(|(index, column)| Some((index, column.as_ref().filter(|column| column.field == field)?)))
    }

    /// Returns an empty string if the table has no such column.
    pub fn get_cell(&self, row_index: usize, field: Field) -> &str {
        self.find_column(field).map_or("", |(index, _)| self.rows[row_index].get_cell(index))
    }
}
