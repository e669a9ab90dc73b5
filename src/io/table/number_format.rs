//! Parses numbers as spreadsheets write them: with a decimal point or comma, and optional thousands separators.

/// Characters that are always thousands separators.
const GROUP_SEPARATORS: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '\u{2019}'];

#[derive(Clone, Copy, Default)]
pub(crate) struct NumberFormat {
    has_decimal_comma: bool,
}

const FORMATS: [NumberFormat; 2] =
    [NumberFormat { has_decimal_comma: false }, NumberFormat { has_decimal_comma: true }];

impl NumberFormat {
    /// Detects the one format that parses all tokens in `rows`. Errors cite a row by `row_label` and its row number.
    pub fn detect<'a, const COLUMN_COUNT: usize>(
        rows: impl Iterator<Item = (usize, [&'a str; COLUMN_COUNT])>,
        row_label: &str,
    ) -> Result<Self, String> {
        // For each format, the first token that only it parses.
        let mut exclusive_tokens = [None; 2];
        // The first tokens to which the formats give different values.
        let (mut ambiguous_comma, mut ambiguous_points) = (None, [None; COLUMN_COUNT]);
        let mut has_three_digit_integer = [false; COLUMN_COUNT];
        for (row_number, tokens) in rows {
            for (column, token) in tokens.into_iter().enumerate() {
                let first_example = match FORMATS.map(|format| format.parse_number(token)) {
                    [Some(_), None] => &mut exclusive_tokens[0],
                    [None, Some(_)] => &mut exclusive_tokens[1],
                    [a, b] if a != b && token.contains(',') => &mut ambiguous_comma,
                    [a, b] if a != b => &mut ambiguous_points[column],
                    [value, _] => {
                        has_three_digit_integer[column] |=
                            value.is_some_and(|value| (100.0..1000.0).contains(&value.abs()));
                        continue;
                    }
                };
                first_example.get_or_insert((row_number, token));
            }
        }
        // A point is decimal unless its column also has a three-digit integer, as in 950 and 1.000.
        let ambiguous_point =
            (0..COLUMN_COUNT).find_map(|column| ambiguous_points[column].filter(|_| has_three_digit_integer[column]));
        match (exclusive_tokens, ambiguous_comma.or(ambiguous_point)) {
            ([Some((point_row, point_token)), Some((comma_row, comma_token))], _) => Err(format!(
                "{point_token:?} in {row_label} {point_row} and {comma_token:?} in {row_label} {comma_row} have \
                 different decimal marks"
            )),
            ([None, None], Some((row_number, token))) => Err(format!(
                "{row_label} {row_number}: the mark in {token:?} may be for decimals or thousands; save the numbers \
                 with a decimal point and no grouping"
            )),
            ([_, comma_token], _) => Ok(Self { has_decimal_comma: comma_token.is_some() }),
        }
    }

    pub fn is_number(token: &str) -> bool {
        FORMATS.iter().any(|format| format.parse_number(token).is_some())
    }

    pub fn parse_number(self, token: &str) -> Option<f64> {
        let (decimal_mark, group_mark) = if self.has_decimal_comma { (',', '.') } else { ('.', ',') };
        let token = token.trim();
        let (sign, digits) = match token.strip_prefix(['-', '\u{2212}']) {
            Some(digits) => (-1.0, digits),
            None => (1.0, token.strip_prefix('+').unwrap_or(token)),
        };
        if !digits.starts_with(|character: char| character.is_ascii_digit() || character == decimal_mark)
            || digits.ends_with(',')
        {
            return None;
        }
        let magnitude = digits.parse::<f64>().ok().filter(|_| !digits.contains(group_mark)).or_else(|| {
            let (integer_part, fractional_part) = digits.split_once(decimal_mark).unwrap_or((digits, ""));
            let groups: Vec<&str> = integer_part
                .split(|character| character == group_mark || GROUP_SEPARATORS.contains(&character))
                .collect();
            let has_valid_prefix = (1..=3).contains(&groups[0].len()) && !integer_part.starts_with('0');
            let is_valid = groups.len() == 1 || has_valid_prefix && groups[1..].iter().all(|group| group.len() == 3);
            is_valid.then(|| format!("{}.{fractional_part}", groups.concat()).parse().ok())?
        });
        magnitude.filter(|magnitude| magnitude.is_finite()).map(|magnitude| sign * magnitude)
    }
}
