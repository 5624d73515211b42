//! The flags that say how a file is laid out, and the flag for each setting that a reader may ask for.

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use dyngrad_data::{ColumnName, Layout, Separator, Setting};

#[derive(Args)]
#[command(next_help_heading = "Reading files")]
pub struct LayoutFlags {
    /// What separates fields: tab, semicolon, comma, bar or space [default: the one that splits the rows evenly]
    #[arg(long, global = true, value_name = "NAME")]
    separator: Option<Separator>,
    /// Whether a first row that could be data is a header
    #[arg(long, global = true, value_name = "ANSWER", ignore_case = true, value_parser = yes_or_no())]
    header: Option<bool>,
    /// Whether a line that starts with #, % or // and could be a row is a comment
    #[arg(long, global = true, value_name = "ANSWER", ignore_case = true, value_parser = yes_or_no())]
    comments: Option<bool>,
    /// The column with the tags: its number, or its name in a header or in CoNLL-U, such as xpos [default: the
    /// model's, or upos in CoNLL-U, the one headed tag or the like, or else the last]
    #[arg(long, global = true, value_name = "COLUMN", value_parser = ColumnName::of_tags)]
    pub tag_column: Option<ColumnName>,
    /// The column with the words [default: the model's, or the one headed word or the like, or else the first]
    #[arg(long, global = true, value_name = "COLUMN")]
    pub word_column: Option<ColumnName>,
    /// The column whose value changes where a sentence starts [default: the model's, or sentence_id or the like]
    #[arg(long, global = true, value_name = "COLUMN")]
    pub sentence_column: Option<ColumnName>,
}

pub(super) fn yes_or_no() -> impl TypedValueParser<Value = bool> {
    PossibleValuesParser::new(["yes", "no"]).map(|answer| answer.eq_ignore_ascii_case("yes"))
}

impl LayoutFlags {
    pub fn layout(&self) -> Layout {
        Layout { separator: self.separator, header: self.header, comments: self.comments, keeps_form: false }
    }
}

pub fn flag_for(setting: Setting) -> &'static str {
    match setting {
        Setting::Format => "--format",
        Setting::Separator => "--separator",
        Setting::Header => "--header yes or --header no",
        Setting::Comments => "--comments yes or --comments no",
        Setting::Blank => "--not-blank or --blank, followed by that text",
        Setting::DecimalComma => "--decimal-comma",
        Setting::Names => "name the column in --categorical or --ignore",
        Setting::FeatureRows => "--feature-rows values or --feature-rows lists",
        Setting::IdColumn => "--id-column",
        Setting::EdgeColumns => "--edge-columns",
        Setting::GraphColumn => "--graph-column",
        Setting::SplitColumn => "--split-column",
        Setting::TypeColumn => "--type-column",
        Setting::RelationColumn => "--relation-column",
        Setting::EndTypes => "--end-types",
        Setting::WordColumn => "--word-column and --sentence-column",
        Setting::TagColumn => "--tag-column",
    }
}
