//! The console's tables.

use unicode_width::UnicodeWidthStr;

/// A wider cell, such as a long key, pushes aside the rest of its own row and of no other.
const MAX_ALIGNED_WIDTH: usize = 80;

/// Aligned columns under a heading, with no borders. Nothing is cut, and each row is one line.
pub fn table(
    heading: impl IntoIterator<Item = &'static str>,
    rows: impl IntoIterator<Item = impl IntoIterator<Item = String>>,
) -> String {
    let heading = heading.into_iter().map(String::from).collect();
    let rows: Vec<Vec<_>> =
        [heading].into_iter().chain(rows.into_iter().map(Vec::from_iter)).collect();
    let width = |column: usize| {
        let widths = rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.width());
        widths.filter(|width| *width <= MAX_ALIGNED_WIDTH).max().unwrap_or(0)
    };
    let widths: Vec<_> = (0..rows[0].len()).map(width).collect();
    let padded = |(cell, width): (&String, &usize)| {
        format!("{cell}{}  ", " ".repeat(width.saturating_sub(cell.width())))
    };
    let line = |row: &Vec<String>| {
        row.iter().zip(&widths).map(padded).collect::<String>().trim_end().to_string()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_key_is_whole_and_widens_no_other_row() {
        let long = "k".repeat(512);
        let rows = [[&long, "a"], ["料理", "b"]].map(|row| row.map(String::from));
        assert_eq!(table(["KEY", "HOLDER"], rows), format!("KEY   HOLDER\n{long}  a\n料理  b"));
    }
}
