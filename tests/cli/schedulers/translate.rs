use jiff::Timestamp;
use jiff::tz::TimeZone;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use runwatch::calendar::{Dialect, Schedule};

fn field(low: u32, high: u32) -> impl Strategy<Value = String> {
    (low..=high, low..=high, 1..9u32, 0..6).prop_map(|(a, b, step, form)| match form {
        0 => a.to_string(),
        1 => format!("{a},{b}"),
        2 => format!("{}-{}/{step}", a.min(b), a.max(b)),
        3 => format!("*/{step}"),
        _ => "*".to_owned(),
    })
}

fn first_slots(texts: &[String], dialect: Dialect) -> Vec<Timestamp> {
    let zone = TimeZone::get("Europe/Berlin").unwrap();
    let after = "2026-10-24T20:00:00Z".parse().unwrap();
    let mut slots = Vec::new();
    for text in texts {
        let schedule = Schedule::parse(text, Some(dialect), zone.clone()).unwrap();
        slots.extend(schedule.slots_after(after).take(40).map(|slot| slot.at));
    }
    slots.sort();
    slots.dedup();
    slots.truncate(40);
    slots
}

proptest! {
    #![proptest_config(Config { cases: 150, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_translation_keeps_the_slots(
        fields in (field(0, 59), field(0, 23), field(1, 28), field(1, 12), field(0, 7)),
    ) {
        let text = <[String; 5]>::from(fields).join(" ");
        for dialect in [Dialect::Cron, Dialect::Systemd, Dialect::Launchd, Dialect::Github] {
            match Schedule::parse(&text, Some(dialect), TimeZone::UTC).unwrap().translate(dialect) {
                Ok(texts) => {
                    let original = first_slots(std::slice::from_ref(&text), dialect);
                    prop_assert_eq!(first_slots(&texts, dialect), original, "{} {:?}", dialect, texts);
                }
                Err(_) => prop_assert!(matches!(dialect, Dialect::Launchd | Dialect::Github)),
            }
        }
    }

    #[test]
    fn no_text_makes_the_parser_panic(text in "([0-9]{1,11}|[*~@,:/. #?é-]|\\.\\.|mon|every|UTC){0,14}") {
        if let Ok(schedule) = Schedule::parse(&text, None, TimeZone::UTC) {
            for instant in [Timestamp::MIN, Timestamp::UNIX_EPOCH, Timestamp::MAX] {
                prop_assert!(schedule.slots_after(instant).take(3).all(|slot| slot.at > instant));
            }
        }
    }
}
