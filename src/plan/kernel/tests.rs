use super::Element;
use super::argument::Contents;
use super::formula::{Formula, Names};

fn names() -> Names {
    Names::from([("size".into(), 1000.0), ("block_x".into(), 256.0)])
}

#[test]
fn formulas_mean_what_a_c_programmer_expects() {
    for (text, count) in [
        ("(size + block_x - 1) / block_x", 4),
        ("ceil(size/block_x)", 4),
        ("2 + 3 * -(1 - 5)", 14),
        ("size / 10 / 4 * 2", 50),
        ("min(size, 1e+2) - 25e-1 * 2", 95),
    ] {
        assert_eq!(Formula(text.into()).count(&names(), 1), Ok(count), "{text}");
    }
    for text in ["16x8", "16, 8", "block_x / 16, 8, 1"] {
        assert_eq!(Formula(text.into()).dimensions(&names()), Ok([16, 8, 1]), "{text}");
    }
}

#[test]
fn a_formula_with_no_sound_value_is_refused() {
    let deep = "(".repeat(100_000);
    for text in [
        "",
        "1 +",
        "(1",
        "1 << 4",
        "size / 0",
        "0",
        "-1",
        "1e30",
        "0,5",
        "inf",
        "nan",
        "pow(2, 3)",
        "é",
        &deep,
    ] {
        assert!(Formula(text.into()).count(&names(), 1).is_err(), "{text}");
    }
}

#[test]
fn values_keep_their_sign_and_must_fit() {
    let of = |name: &str| name.parse::<Element>().unwrap();
    assert_eq!(of("int8_t").encode_whole(-2.0), Ok(0xfe));
    assert_eq!(of("half").encode_whole(1.0), Ok(0x3c00));
    assert_eq!(of("i8").in_words(0xfe), "-2");
    assert_eq!(of("u64").distance(u64::MAX, u64::MAX - 1), 1.0);
    for (name, number) in [("u8", 256.0), ("i8", 128.0), ("u32", -1.0), ("f16", 1e5), ("u64", 1e18)] {
        assert!(of(name).encode_whole(number).is_err(), "{name}");
    }
}

#[test]
fn random_values_are_splitmix64_and_cover_their_range() {
    let (word, random) = ("u32".parse().unwrap(), |seed, low, width| Contents::Random { seed, low, width });
    // The top half of that generator's first output from a state of zero.
    assert_eq!(random(0, 0.0, 2f64.powi(32)).at(word, 0), 0xe220_a839);
    let drawn = |seed| (0..200).map(move |index| random(seed, 3.0, 4.0).at(word, index));
    assert_eq!(drawn(1).collect::<std::collections::BTreeSet<_>>(), [3, 4, 5, 6].into());
    assert!(drawn(1).ne(drawn(2)));
}
