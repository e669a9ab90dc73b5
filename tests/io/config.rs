//! Config files accept what the flags do.

use std::any::TypeId;
use std::path::PathBuf;

use clap::Args;
use snowlay::Settings;
use snowlay::cli::parse_flags;

use crate::common::assertions::assert_contains_all;
use crate::common::directory::TestDirectory;

fn read_config(name: &str, content: impl AsRef<[u8]>) -> Result<Settings, String> {
    Settings::from_file(&TestDirectory::new().write(name, content)).map_err(|error| error.cause)
}

#[test]
fn latin_1_and_the_letter_case_of_choices_change_nothing() {
    let expected = read_config("a.toml", "up = \"z\"\nmaterial = \"sand\"\nonly = [\"Gebäude\"]\n").unwrap();
    let actual = read_config("a.toml", b"up = \"Z\"\r\nmaterial = \"Sand\"\r\nonly = [\"Geb\xe4ude\"]\r\n").unwrap();
    assert_eq!((&actual, actual.only[0].as_str()), (&expected, "Gebäude"));
}

#[test]
fn every_setting_accepts_the_text_that_its_flag_accepts() {
    let texts = [
        "1",
        "20",
        "256",
        "20000",
        "2027-02-15",
        "20cm",
        "30km/h",
        "NW",
        "2min",
        "-1,2,3",
        "roof*",
        "roof:depth=1",
        "fall=1",
    ];
    for flag in Settings::augment_args(clap::Command::new("")).get_arguments() {
        let key = flag.get_long().unwrap();
        let cases: Vec<(String, String)> = if flag.get_action().takes_values() {
            let choices = flag.get_possible_values().into_iter().map(|choice| choice.get_name().to_uppercase());
            choices.chain(texts.map(String::from)).map(|text| (format!("--{key}={text}"), text)).collect()
        } else {
            vec![(format!("--{key}"), "True".to_owned())]
        };
        let mut accepted_count = 0;
        for (argument, text) in cases {
            let Ok(expected) = parse_flags::<Settings>([&argument]) else { continue };
            let actual = read_config("a.toml", format!("{key} = {text:?}"));
            // A path is resolved against the file's directory.
            if expected.validate().is_ok() && flag.get_value_parser().type_id() != TypeId::of::<PathBuf>() {
                assert_eq!(actual.as_ref(), Ok(&expected), "{argument}");
            }
            accepted_count += usize::from(actual.is_ok());
        }
        assert!(accepted_count > 0, "no sample text suits {key}");
    }
}

#[test]
fn native_values_and_text_can_be_mixed_in_toml_and_json() {
    let expected = parse_flags(["--wind=36km/h", "--wind-from=315", "--only=7", "--centre=1,2,3", "--up=-y"]).unwrap();
    let toml = "wind = '36 km/h'\nwind-from = 315\nonly = 7\ncentre = ['1', 2, 3]\nup = '-y'\ncompress = 'false'";
    let json = r#"{"settings": {"wind": 10, "wind-from": "NW", "only": "7", "centre": [1, 2, 3], "up": "-y"}}"#;
    assert_eq!([read_config("a.toml", toml), read_config("a.json", json)], [Ok(expected), read_config("a.toml", toml)]);
}

#[test]
fn an_invalid_value_is_reported_with_its_line_and_cause() {
    for (line, cause) in [
        ("up = 'W'", "is not one of x, y, z, -x"),
        ("wind = 'gale'", "is not a speed"),
        ("wind = nan", "finite"),
        ("seed = 1.5", "invalid digit"),
        ("compress = 'maybe'", "is not true or false"),
    ] {
        assert_contains_all(&read_config("a.toml", format!("depth = 1\n{line}")).unwrap_err(), &["line 2", cause]);
    }
    assert_contains_all(&read_config("a.toml", "cohesion = 'nan'").unwrap_err(), &["cohesion"]);
}
