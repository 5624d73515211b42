use std::fs;

use dyngrad::{Device, ErrorKind, Graph, Init, Parameters};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::{file_of, gzip, utf16};

const CLEAN: &str = "\
#Parameter# /output/weight {1,2} 33 ZERO_GRAD
+5.00000000e-01 -2.00000000e+00 \n\
#Parameter# /scale {1} 17 ZERO_GRAD
+3.00000000e+00 \n\
#LookupParameter# /words {1,2} 66 FULL_GRAD
+1.00000000e+01 +2.50000000e-01 \n\
+0.00000000e+00 +1.00000000e+00 \n";

fn parameters() -> Parameters {
    Parameters::new(&Device::cpu_with_threads(1).unwrap(), 1).scope("anywhere")
}

/// The model of `CLEAN`, with its table first.
fn model() -> Parameters {
    let model = parameters();
    model.add_table("words", &[2, 1], Init::Zeros).unwrap();
    model.scope("output").add("weight", &[2, 1], Init::Zeros).unwrap();
    model.add("scale", &[], Init::Zeros).unwrap();
    model
}

fn saved(model: &Parameters) -> String {
    let file = file_of("an older file");
    model.save_dynet(&file).unwrap();
    fs::read_to_string(&file).unwrap()
}

#[test]
fn saving_puts_tables_last_and_adds_the_gradients_that_a_pass_reached() {
    let model = model();
    for (parameter, values) in model.iter().zip([&[10.0, 0.25][..], &[0.5, -2.0], &[3.0]]) {
        parameter.set(values).unwrap();
    }
    Graph::training(model.device(), 1).lookup(&model.get("words").unwrap(), 1).sum().backward().unwrap();
    assert_eq!(saved(&model), CLEAN);
}

#[test]
fn files_as_people_save_them_give_the_same_model() {
    let texts = [
        CLEAN.to_owned(),
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace(" \n", "\n\n").replace(' ', "\t"),
        CLEAN.trim_end_matches('\n').to_owned(),
        CLEAN.replace("+5.00000000e-01", ".5").replace(" FULL_GRAD", ""),
        CLEAN.replace("/output/weight", "/_0"),
    ];
    for bytes in texts.map(String::into_bytes).into_iter().chain([utf16(CLEAN), gzip(CLEAN)]) {
        let model = model();
        Graph::training(model.device(), 1).parameter(&model.get("scale").unwrap()).backward().unwrap();
        model.load_dynet(file_of(&bytes)).unwrap();
        assert_eq!(saved(&model), CLEAN, "{}", bytes.escape_ascii());
    }
}

#[test]
fn numbers_are_written_as_c_writes_them() {
    let cases = [
        (-0.0, "-0.00000000e+00"),
        (f32::MAX, "+3.40282347e+38"),
        (f32::from_bits(1), "+1.40129846e-45"),
        // Ties go to the even digit.
        (1.0 / 8192.0, "+1.22070312e-04"),
        (3.0 / 8192.0, "+3.66210938e-04"),
        (f32::INFINITY, "+inf"),
        (f32::NEG_INFINITY, "-inf"),
        (f32::NAN.copysign(1.0), "+nan"),
        (f32::NAN.copysign(-1.0), "-nan"),
    ];
    for (number, text) in cases {
        let model = parameters();
        let parameter = model.add("w", &[], Init::Constant(number)).unwrap();
        let expected = format!("#Parameter# /w {{1}} {} ZERO_GRAD\n{text} \n", text.len() + 2);
        assert_eq!(saved(&model), expected);
        parameter.set(&[1.0]).unwrap();
        model.load_dynet(file_of(&expected)).unwrap();
        assert_eq!(saved(&model), expected);
    }
}

#[test]
fn every_number_comes_back_exactly() {
    let (model, mut rng) = (parameters(), Xoshiro256PlusPlus::seed_from_u64(1));
    let numbers: Vec<_> =
        (0..).map(|_| f32::from_bits(rng.random())).filter(|x| !x.is_nan()).take(10_000).collect();
    model.add("empty", &[0, 3], Init::Zeros).unwrap();
    let parameter = model.add("w", &[100, 100], Init::Zeros).unwrap();
    parameter.set(&numbers).unwrap();
    let file = file_of(saved(&model));
    parameter.set(&[0.0; 10_000]).unwrap();
    model.load_dynet(file).unwrap();
    assert_eq!(parameter.to_vec().unwrap(), numbers);
}

#[track_caller]
fn assert_refused(text: &str, cause: &str) {
    let (model, file) = (model(), file_of(text));
    let error = model.load_dynet(&file).unwrap_err();
    assert!(error.message().starts_with(&format!("load: {}: {cause}", file.path().display())), "{error}");
    assert!(model.iter().all(|parameter| parameter.to_vec().unwrap().iter().all(|&value| value == 0.0)));
    assert_eq!((error.kind(), model.gradient_norm()), (ErrorKind::File, 0.0));
}

#[test]
fn a_damaged_file_or_another_models_changes_nothing() {
    let cases = [
        (
            CLEAN.replace('.', ","),
            "parameter \"/output/weight\": line 2: \"+5,00000000e-01\" is not a number",
        ),
        (
            CLEAN.replace("+3.", "1 +3."),
            "parameter \"/scale\": line 4: {1} takes 1 numbers, but the line has 2",
        ),
        (CLEAN.replace("e+01", "e+99"), "table \"/words\": line 6: \"+1.00000000e+99\" is too large"),
        (
            CLEAN.replace("{1}", "{1,1}"),
            "the file's parameter \"/scale\" is {1,1}, but the model's \"/scale\" is {1}",
        ),
        (
            CLEAN.replace("{1}", "{99999,99999}"),
            "line 3: parameter \"/scale\": [99999, 99999] is larger than the limit",
        ),
        (CLEAN.replace("{1}", "{-1}"), "line 3: expected a header like"),
        (CLEAN.repeat(2), "the file's parameter \"/output/weight\" is one more than the model has"),
        (String::new(), "the file has no record left for the model's parameter \"/output/weight\""),
        ("22 serialization::archive".to_owned(), "line 1: expected a header like"),
        ("PK\0\0".to_owned(), "line 1: this is not UTF-8 text"),
        (CLEAN[..CLEAN.len() - 3].to_owned(), "table \"/words\": the file ends in the middle of it"),
    ];
    cases.iter().for_each(|(text, cause)| assert_refused(text, cause));
    (0..CLEAN.len() - 1).for_each(|len| assert_refused(&CLEAN[..len], ""));
}

#[test]
fn what_dynet_could_not_read_is_not_saved() {
    for (name, shape, cause) in
        [("my w", &[1][..], "a name with a space"), ("deep", &[1; 8], "more than 7 axes")]
    {
        let (model, file) = (model(), file_of("an older file"));
        model.add(name, shape, Init::Zeros).unwrap();
        assert!(model.save_dynet(&file).unwrap_err().message().contains(cause), "{cause}");
        assert_eq!(fs::read_to_string(&file).unwrap(), "an older file");
    }
}
