//! The readers of tagged and plain text, on clean files, on files as people save them, and on broken ones.

use dyngrad_data::spans::{self, Tally};
use dyngrad_data::{Layout, Source, TagColumn, TextColumns, TextFormat, Token};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

const CONLLU: &str = "# text = Don't #go 10 000
1-2\tDon't\t_\t_\t_\t_\t_\t_\t_\t_
1\tDo\tdo\tAUX\tVB\t_\t3\taux\t_\t_
2\tn't\tnot\tPART\tRB\tPolarity=Neg\t3\tadvmod\t_\t_
2.1\tgo\tgo\tVERB\tVB\t_\t_\t_\t_\t_
3\t#go\tgo\tVERB\t_\t_\t0\troot\t_\t_

1\t10 000\t10 000\tNUM\tCD\t_\t0\troot\t_\tSpaceAfter=No
";
const COLUMNS: &str =
    "-DOCSTART- -X- O\n\nEU NNP B-ORG\nrejects VBZ O\n# # O\n\n#tag NN O\nPeter NNP B-PER\n";

fn source(text: &str) -> Source {
    Source::read("file", text.as_bytes()).unwrap()
}

fn given(name: &str) -> TagColumn {
    TagColumn::Given(name.parse().unwrap())
}

/// Each sentence as `word/tag` tokens.
fn read_column(text: &str, column: impl Into<TextColumns>) -> Result<Vec<String>, String> {
    let source = source(text);
    let text = TextFormat::detect_tagged(&source).and_then(|format| format.parse(&source, column));
    let token = |token: &Token| format!("{}/{}", token.word, token.tag.as_deref().unwrap_or(""));
    let sentences = text.map_err(|error| error.to_string())?.sentences;
    Ok(sentences.iter().map(|tokens| tokens.iter().map(token).collect::<Vec<_>>().join(" ")).collect())
}

#[track_caller]
fn read(text: &str) -> Vec<String> {
    read_column(text, TagColumn::Usual).unwrap()
}

#[test]
fn conllu_gives_words_but_not_multiword_tokens_or_empty_nodes() {
    assert_eq!(read(CONLLU), ["Do/AUX n't/PART #go/VERB", "10 000/NUM"]);
    let column = |name: &str| read_column(CONLLU, given(name)).unwrap().remove(0);
    assert_eq!(column("XPOS"), "Do/VB n't/RB #go/");
    assert_eq!(column("6"), "Do/_ n't/Polarity=Neg #go/_");
}

#[test]
fn columns_give_the_first_and_last_field_without_document_markers() {
    assert_eq!(read(COLUMNS), ["EU/B-ORG rejects/O #/O", "#tag/O Peter/B-PER"]);
    assert_eq!(read_column(COLUMNS, given("2")).unwrap()[0], "EU/NNP rejects/VBZ #/#");
    assert_eq!(read("New York\tn\nsleeps\tv"), ["New York/n sleeps/v"]);
    assert_eq!(read("1\tEU\tB\n2\tis\tO\n\n1\tSo\tO"), ["EU/B is/O", "So/O"]);
    assert_eq!(read("\"a\"\t\"DT\"\n\"b\"\t\"NN\""), ["a/DT b/NN"]);
    assert_eq!(read("\"a\"\tX\n\"\t\""), ["\"a\"/X \"/\""]);
    assert_eq!(read("a,DT\n\",\",\",\"\n,\n\"\"\"\",Q"), ["a/DT ,/,", "\"/Q"]);
}

#[test]
fn inline_tags_follow_the_last_bar() {
    assert_eq!(read("a|b|X ||Y 8\u{a0}1|Z\n#|O ,|,"), ["a|b/X |/Y 8\u{a0}1/Z", "#/O ,/,"]);
    assert_eq!(read("a|X\nb|Y\n\nc|X"), ["a/X b/Y", "c/X"]);
}

#[test]
fn files_as_people_save_them_read_like_clean_ones() {
    let conllu = CONLLU.replace("10 000", "10");
    let tabbed = COLUMNS.replace(' ', "\t");
    for clean in [&conllu, COLUMNS, &tabbed, "EU|B-ORG rejects|O it|O\nPeter|B-PER left|O\n"] {
        let variants = [
            format!("\u{feff}{}", clean.replace('\n', "\r\n")),
            format!("A corpus of some news\n{clean}\n\n \n"),
            format!("Corpus\n\n# made by hand\n{clean}"),
            clean.replace('\n', " \t\n"),
            clean.replace("\n\n", "\n\n\n# sent_id = 2\n"),
            clean.replace('\t', "  "),
            clean.replace('\t', ";"),
            clean.replacen('\t', " ", 12),
        ];
        for variant in variants {
            assert_eq!(read_column(&variant, TagColumn::Usual), Ok(read(clean)), "{variant}");
        }
    }
    assert_eq!(read(&format!("Word POS Tag\n{COLUMNS}")), read(COLUMNS));
    assert_eq!(read(&CONLLU.replace("\n\n", "\n")), read(CONLLU));
}

#[test]
fn faults_name_their_line() {
    let cases = [
        (CONLLU.replace("\taux", ""), "file:3: expected the 10 columns of CoNLL-U, none empty, but found 9"),
        (CONLLU.replace("3\t#go", "4\t#go"), "file:6: word 4 follows word 2"),
        (CONLLU.replace("2.1", "02-Jan"), "file:5: \"02-Jan\" is not a word's id"),
        (COLUMNS.replace(" VBZ", ""), "file:4: \"rejects O\" has 2 columns, but most lines have 3"),
        ("a\nb X\nc Y\nd X".into(), "file:1: \"a\" has 1 columns"),
        ("a|X b|Y\nc|X d e|Y".into(), "file:2: \"d\" is not of the form word|tag"),
        ("Just some words\nand then a few more\nof them".into(), "file:1: expected tagged text"),
        ("two words\nthree more words".into(), "file:1: expected tagged text"),
        ("1\tHi\t\tX\t\t\t\t\t\t_".into(), "file:1: expected the 10 columns of CoNLL-U, none empty"),
        (" \n".into(), "file: there are no sentences"),
    ];
    for (text, cause) in cases {
        let message = read_column(&text, TagColumn::Usual).unwrap_err();
        assert!(message.starts_with(cause), "{message}");
    }
    assert!(read_column(COLUMNS, given("4")).unwrap_err().contains("there is no column 4, but only 3"));
    assert!(read_column(COLUMNS, given("xpos")).unwrap_err().contains("no header names a column"));
}

#[test]
fn a_header_says_where_the_words_the_tags_and_the_sentences_are() {
    let texts = [
        "sentence_id,word,tag\n0,Ann,B\n0,ran,O\n1,Bo,B",
        "Sentence #,Word,POS,Tag\nSentence: 1,Ann,N,B\n,ran,V,O\nSentence: 2,Bo,N,B",
        "doc_id;sent;token;ner_tag\na;1;Ann;B\n\na;1;ran;O\nb;1;Bo;B",
        "tag\tword\nB\tAnn\nO\tran\n\ntag\tword\nB\tBo",
        "My corpus\nWORD\tTAG\tNOTE\nAnn\tB\tok\nran\tO\t\n\nBo\tB\tok",
        ",word,label,pos\n0,Ann,B,N\n1,ran,O,V\n,,,\n2,Bo,B,N",
        "id,word,tag\n1,Ann,B\n2,ran,O\n1,Bo,B",
        "# tag word\nB Ann\nO ran\n\nB Bo",
        "\tAnn\tB\n\tran\tO\n\n\tBo\tB",
        "0 Ann B\n1 ran O\n0 Bo B",
        "sep=,\nAnn,B\nran,O\n,\nBo,B",
        "# global.columns = ID FORM UPOS NER MISC\n1\tAnn\tB\tX\t_\n2\tran\tO\tX\t_\n\n1\tBo\tB\tX\t_",
        "# global.columns = FORM NER\n# sent_id = 1\nAnn\tB\nran\tO\n\nBo\tB",
        "Ann|N|B ran|V|O\nBo|N|B",
    ];
    let wrong: Vec<_> = (texts.iter().map(|text| (text, read_column(text, TagColumn::Usual))))
        .filter(|(_, found)| !found.as_ref().is_ok_and(|found| found == &["Ann/B ran/O", "Bo/B"]))
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
    for (text, name) in [(texts[1], "pos"), (texts[5], "4"), (texts[13], "2")] {
        assert_eq!(read_column(text, given(name)).unwrap(), ["Ann/N ran/V", "Bo/N"]);
    }
    assert_eq!(read_column(texts[11], given("NER")).unwrap(), ["Ann/X ran/X", "Bo/X"]);
    assert_eq!(read("#\tlink\t\n1\ta\tX\n2\tb\tY\n\n#\tlink\t\n1\tc\tX"), ["a/X b/Y", "c/X"]);
    assert_eq!(read("word,tag\nAnn,\nran,O"), ["Ann/ ran/O"]);
    assert_eq!(read("word,tag\n\"a\n# b\",X\n#,Y\n# c,X"), ["a\n# b/X #/Y # c/X"]);
    assert_eq!(read("word\ttag\n\"\"\"\"\tQ\na\tX"), ["\"/Q a/X"]);
    assert_eq!(read("a|b|N|X ||P|O"), ["a|b/X |/O"]);
}

#[test]
fn what_could_be_a_word_is_never_dropped_or_made_up() {
    let cases = [
        ("Paris LOC extra\nsleeps O\n\nRome B\nwakes O", "file:1: \"Paris LOC extra\" has 3 columns"),
        ("Paris loc extra\n\nRome loc\nwakes o\nup o", "file:1: \"Paris loc extra\" has 3 columns"),
        ("a X\n#b\nc X\nd X", "file:2: \"#b\" has 1 columns"),
        ("mot,classe\nle,DET\nchat,NOM", "file:1: \"mot,classe\" is either a header or a row"),
        ("s1,a,X\ns1,b,Y\ns2,c,X\ns2,d,Y", "file:1: \"s1\" is either a word or an id"),
        ("7 a X\n7 b Y\n9 c X", "file:1: \"7\" is either a word or an id"),
        ("B-PER\tAnn\nO\tsaw\nO\tit", "file:1: \"B-PER\" is either a word or a tag"),
        ("word,tag\n,X\na,X", "file:2: the word is empty"),
        ("a|N|X b|V|Y c|X", "file:1: \"c|X\" is not of the form word|tag|tag"),
        ("# global.columns = ID FORM NER MWE\n1 a O *", "file: there is no column UPOS"),
    ];
    for (text, cause) in cases {
        let message = read_column(text, TagColumn::Usual).unwrap_err();
        assert!(message.starts_with(cause), "{message}");
    }
    let columns =
        TextColumns { word: "2".parse().ok(), sentence: "1".parse().ok(), ..TextColumns::default() };
    assert_eq!(read_column(cases[4].0, columns).unwrap(), ["a/X b/Y", "c/X d/Y"]);
    let words = [true, false].map(|answer| {
        let source = source(cases[3].0).with_layout(Layout { header: Some(answer), ..Layout::default() });
        TextFormat::Columns.parse(&source, TagColumn::Usual).unwrap().tokens().count()
    });
    assert_eq!(words, [2, 3]);
}

#[test]
fn words_and_tags_have_one_unicode_form() {
    for text in ["Zoe\u{308} E\u{301}\nZo\u{eb} \u{c9}", "Zoe\u{308}|E\u{301} Zo\u{eb}|\u{c9}"] {
        assert_eq!(read(text), ["Zo\u{eb}/\u{c9} Zo\u{eb}/\u{c9}"]);
    }
    // The Greek question mark composes to a semicolon, which must not separate.
    assert_eq!(read("a;X\n\u{37e};Y"), ["a/X ;/Y"]);
}

#[test]
fn plain_text_is_not_taken_for_a_table() {
    let texts = [
        "the dog barks\nthe cat sleeps",
        "I saw IBM",
        "Hello NASA",
        "I like NLP\nWe like AI",
        "Well, I left\nYes, I did",
        "1 2 3 4 5 6 7 8 9 10",
        "a | b\n\n = Title = \n# 1 hit",
        "Hello",
    ];
    for text in texts {
        assert_eq!(TextFormat::detect(&source(text)), TextFormat::Plain, "{text}");
    }
    for text in ["a DT\ndog NN", "a\ndog\n\nit\nbarks", "a\tdet\ndog\tnoun"] {
        assert_eq!(TextFormat::detect(&source(text)), TextFormat::Columns, "{text}");
    }
}

#[test]
fn new_tags_leave_the_rest_of_a_file_as_it_was() {
    let fill = |text: &str, column| {
        let source = source(text);
        TextFormat::detect(&source).parse(&source, column).unwrap().with_tags(&source, ["1", "2", ",", "4"])
    };
    let expected = [("AUX", "1"), ("PART", "2"), ("VERB\t_", ",\t_"), ("NUM", "4")];
    let expected = expected.iter().fold(CONLLU.to_owned(), |text, (old, new)| text.replace(old, new));
    assert_eq!(fill(CONLLU, TagColumn::Usual), expected);
    assert_eq!(fill("a  b\n\n c|d e f", TagColumn::Usual), "a|1  b|2\n\n c|d|, e|4 f");
    assert_eq!(fill("a|X b|Y", TagColumn::Usual), "a|1 b|2");
    assert_eq!(fill("a DT\nb NN\n", TagColumn::New), "a DT 1\nb NN 2\n");
    assert_eq!(fill("a,X\nb,X\nc,X", TagColumn::Usual), "a,1\nb,2\nc,\",\"");
    assert_eq!(
        fill("sid,word\n1,=1+1\n1,-2\n2,e\u{301}", TagColumn::Usual),
        "sid,word,tag\n1,'=1+1,1\n1,-2,2\n2,e\u{301},\",\""
    );
    assert_eq!(fill("tag\tword\n\t=\nX\tb", TagColumn::Usual), "tag\tword\n1\t=\n2\tb");
    assert_eq!(fill("a\nb\n\nc", TagColumn::Usual), "a\t1\nb\t2\n\nc\t,");
}

#[test]
fn a_table_has_a_word_in_each_row_and_its_ids_mark_the_sentences() {
    let read = |text| read_column(text, TagColumn::Usual);
    assert_eq!(read("tweet_id,word,tag\n7,a,X\n7,b,Y\n9,c,X\n9,d,X\n").unwrap(), ["a/X b/Y", "c/X d/X"]);
    assert_eq!(read("lang_id,word,tag\n1,a,X\n1,b,Y\n2,c,X\n2,d,X\n1,e,Y\n").unwrap().len(), 1);
    for text in [
        "text,labels\nEU is big,B-ORG O O\nAl left,B-PER O\n",
        "tokens,ner_tags\n\"[\"\"a\"\",\"\"b\"\"]\",\"[1,2]\"\n\"[\"\"c\"\"]\",[1]\n",
    ] {
        assert!(read(text).unwrap_err().contains("the rows hold sentences"), "{text}");
    }
    for text in ["id,word\n1,a\n2,b\n", ",word\n0,a\n1,b\n", "word,note\na,x\nb,y\n"] {
        assert_eq!(TextFormat::detect(&source(text)), TextFormat::Columns, "{text}");
    }
}

#[test]
fn every_scheme_marks_the_same_spans() {
    let schemes = [
        "I-PER I-PER B-PER I-LOC O I-LOC",
        "B-PER I-PER B-PER B-LOC O B-LOC",
        "B-PER E-PER S-PER S-LOC O S-LOC",
        "I-PER E-PER I-PER I-LOC O I-LOC",
        "B-PER L-PER U-PER U-LOC O U-LOC",
    ];
    for tags in schemes {
        let spans: Vec<_> =
            spans::extract(tags.split(' ')).into_iter().map(|span| (span.words, span.kind)).collect();
        assert_eq!(spans, [(0..2, "PER"), (2..3, "PER"), (3..4, "LOC"), (5..6, "LOC")], "{tags}");
        assert!(spans::are_marked_by(tags.split(' ')));
    }
    assert!(!spans::are_marked_by(["O"]) && !spans::are_marked_by(["I", "NOUN", "O"]));
}

#[test]
fn a_span_is_right_only_if_its_kind_and_both_ends_are() {
    let extract = |tags: &'static str| spans::extract(tags.split(' '));
    let mut tally = Tally::default();
    assert_eq!((tally.precision(), tally.recall(), tally.f1()), (0.0, 0.0, 0.0));
    tally.add(&extract("B-A I-A O B-B B-C"), &extract("B-A B-A O B-A I-C"));
    assert_eq!((tally.precision(), tally.recall(), tally.f1()), (1.0 / 4.0, 1.0 / 3.0, 2.0 / 7.0));
}

#[test]
fn damaged_text_gives_an_error_or_sentences_that_take_tags() {
    const PIECES: [&str; 14] =
        ["", "\n", ",", " ", "\t", "\"", "#", "# ", "1", "|", "é", "\u{a0}", "\u{feff}", "word"];
    let texts =
        [CONLLU, COLUMNS, "id,word,tag\n1,\"a,\",X\n2,=,Y\n", "a|N|X b|V|Y\n", "# tag\tword\nX\ta\nY\tb\n"];
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    for text in texts.into_iter().cycle().take(5000) {
        let mut pieces: Vec<_> = text.split_inclusive(|_| true).collect();
        for _ in 0..rng.random_range(1..8) {
            let place = rng.random_range(0..pieces.len());
            pieces[place] = PIECES[rng.random_range(0..PIECES.len())];
        }
        pieces.truncate(rng.random_range(0..3 * pieces.len()));
        let source = source(&pieces.concat());
        for format in [TextFormat::detect(&source), TextFormat::Columns, TextFormat::Conllu] {
            let columns = [TagColumn::Usual, TagColumn::New];
            for text in columns.into_iter().filter_map(|column| format.parse(&source, column).ok()) {
                let tagged = text.with_tags(&source, text.tokens().map(|_| "§"));
                assert_eq!(tagged.matches('§').count(), text.tokens().count(), "{:?}", source.text());
            }
        }
    }
}
