use super::*;

fn parse_csv(text: &str) -> Result<WeatherTable, String> {
    parse_table(CellTable::from_csv(text)?)
}

/// Rounds away the error of unit conversions.
fn format_rows(table: Result<WeatherTable, String>) -> String {
    format!("{:.6?}", table.unwrap().rows)
}

const CLEAN_TABLE: &str = "duration,snowfall,wind,wind-from,temperature\n12h,12.5cm,10,NW,-5\n12h,0,0,,2.5\n";

#[test]
fn clean_table_gives_si_values() {
    let rows = parse_csv(CLEAN_TABLE).unwrap().rows;
    let (wind, wind_from, temperature) = (Some(10.0), Some(Angle::from_degrees(315.0)), Some(-5.0));
    assert_eq!(
        rows[0],
        WeatherRow { duration: 43_200.0, snowfall: 0.125, wind, wind_from, temperature, material: None }
    );
    assert_eq!((rows.len(), rows[1].wind_from, rows[1].temperature), (2, None, Some(2.5)));
}

#[test]
fn tables_as_spreadsheets_and_stations_save_them_equal_the_clean_one() {
    for text in [
        "Winter wind and snow\r\n\r\nHours;Snowfall (cm);Wind speed [km/h];Wind direction;Temp °C;\r\n12;12,5;36;315°;−5;\r\n12;;0;;2,5;\r\n;;;;;\r\nTotal;12,5\r\n",
        "time,snowfall_mm,wind_m_s,wind_dir,temperature_f,note\n2027-01-30T18:00Z,125,10,nw,23,storm\n2027-01-31T07:00+01:00,0,0,NA,36.5,\n",
        "Date\tTime\tSnow\tWind\tDirection\tTemp\n\t\tcm\tm/s\t°\tK\n1/31/2027\t6:00 AM\t0\t0\t\t275.65\n1/30/2027\t6:00 PM\t12.5\t10\t315\t268.15\n",
        "time;snowfall;wind;wind from;temperature\n01.02.27 12:00;0,125;10;315;-5\n02.02.27;0;0;-;2,5\n",
    ] {
        assert_eq!(format_rows(parse_csv(text)), format_rows(parse_csv(CLEAN_TABLE)), "{text}");
    }
}

#[test]
fn toml_table_equals_the_clean_one() {
    let text = "[[period]]\ntime = 2027-01-30T18:00:00\nsnowfall = \"12.5 cm\"\nwind = 10\nwind-from = \"NW\"\ntemperature = -5\n\
                [[period]]\ntime = 2027-01-31 06:00:00\nwind = 0\ntemperature = 2.5\n";
    assert_eq!(format_rows(parse_table(CellTable::from_toml(text).unwrap())), format_rows(parse_csv(CLEAN_TABLE)));
    let error = CellTable::from_toml("[[period]]\nsnowfall = 1\n\n[[period]]\nrain = 2\n").err().unwrap();
    assert!(error.starts_with("line 4: \"rain\" is not"), "{error}");
}

#[test]
fn gap_between_periods_is_dry_and_calm() {
    let rows = parse_csv("date,duration,snowfall,wind\n2027-01-01,6h,5cm,8\n2027-01-02,1:30,0,3\n").unwrap().rows;
    let values: Vec<_> = rows.iter().map(|row| (row.duration / 3600.0, row.snowfall, row.wind)).collect();
    assert_eq!(values, [(6.0, 0.05, Some(8.0)), (18.0, 0.0, Some(0.0)), (1.5, 0.0, Some(3.0))]);
}

#[test]
fn invalid_row_names_its_line_and_the_cause() {
    for (text, expected) in [
        ("duration,snowfall\n1d,5cm\n\n1d,-2cm", "line 4: snowfall is \"-2cm\", but must be from 0 to 100 m"),
        ("duration,snowfall\n1d,lots", "line 2: snowfall \"lots\" is not a length"),
        ("duration,snowfall\n6,5cm", "line 2: duration \"6\" is not a time with a unit"),
        ("duration,snowfall\n1d,5cm\n,5cm", "line 3: the period has no duration"),
        ("duration,snowfall\n1d,12", "line 2: a snowfall of 12 without a unit means metres"),
        ("duration,snowfall\n1d,1,5cm", "line 2 has 3 cells, but the header has 2"),
        (
            "duration,snowfall,temperature\n1d,0,-9999",
            "line 2: temperature is \"-9999\", but must be from -90 to 50 °C",
        ),
        ("duration,snowfall,material\n1d,0,mud", "line 2: material \"mud\" is not one of snow, powder"),
        ("date,snowfall\n01/02/2027,0\n01/03/2027,0", "line 2: \"01/02/2027\" may have the day or the month first"),
        ("date,snowfall\n2027-02-28,0\n2027-02-29,0", "line 3: \"2027-02-29\" is not a time"),
        (
            "date,snowfall\n2027-02-01,0\n2027-02-03,0\n2027-02-02,0",
            "line 4: the period starts at 2027-02-02 00:00:00, before",
        ),
        ("duration,snowfall,temprature\n1d,0,1", "\"temprature\" is not a column; did you mean temperature?"),
        ("duration,precipitation,temperature\n1d,0,1", "no column is called snowfall"),
        ("duration,snowfall", "the table has 0 periods"),
        ("1d,5cm", "no header names the columns"),
    ] {
        let error = parse_csv(text).unwrap_err();
        assert!(error.starts_with(expected), "{error}");
    }
}
