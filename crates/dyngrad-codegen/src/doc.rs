//! Doc comments as Python's docstrings.

/// How a generated file starts to say where it comes from.
pub const NOTICE: &str = "Written by tools/generate.py from";

const PYTHON: &str = "Python: `";

#[derive(Clone, Default)]
pub struct Doc {
    /// The comment as a docstring: without links, examples in Rust, or its paragraph on Python.
    pub text: String,
    /// The pieces of code in the paragraph that starts with "Python:". The first is the call.
    pub python: Vec<String>,
}

impl Doc {
    pub fn new(comment: &str) -> Self {
        let prose = without_examples(comment);
        let paragraphs =
            prose.split("\n\n").map(|text| text.trim_matches('\n')).filter(|text| !text.is_empty());
        let (python, text): (Vec<_>, Vec<_>) = paragraphs.partition(|text| text.starts_with(PYTHON));
        let code = python.iter().flat_map(|paragraph| paragraph.split('`').skip(1).step_by(2));
        Self {
            text: without_links(&text.join("\n\n")),
            python: code.map(|code| code.replace('\n', " ")).collect(),
        }
    }

    /// The first paragraph.
    pub fn summary(&self) -> &str {
        self.text.split("\n\n").next().unwrap_or_default()
    }

    /// What the first sentence names, before it goes into detail.
    pub fn title(&self) -> String {
        let summary = self.summary().replace('\n', " ") + " ";
        let end = [" (", ": ", ". ", ", which ", ", with ", ", that "]
            .iter()
            .filter_map(|mark| summary.find(mark))
            .min();
        summary[..end.unwrap_or(summary.len() - 1)].into()
    }
}

/// `text` with `prefix` before each line.
pub fn prefixed(prefix: &str, text: &str) -> String {
    text.lines().map(|line| format!("{prefix}{line}").trim_end().to_owned() + "\n").collect()
}

/// Only blocks that are marked as text stay.
fn without_examples(comment: &str) -> String {
    let kept = |(index, part): (usize, &str)| match index % 2 {
        0 => part.to_owned(),
        _ if part.starts_with("text") => format!("```{part}```"),
        _ => String::new(),
    };
    comment.split("```").enumerate().map(kept).collect()
}

/// Brackets within code are shapes, and all others are links.
fn without_links(text: &str) -> String {
    let (mut plain, mut rest) = (String::new(), text);
    while let Some(start) = rest.find('[') {
        plain += &rest[..start];
        rest = &rest[start + 1..];
        match rest.split_once(']') {
            Some((label, after)) if plain.matches('`').count() % 2 == 0 => {
                plain += &label.replace("Expr::", "").replace("Graph::", "").replace("::", ".");
                rest = after
                    .strip_prefix('(')
                    .and_then(|target| target.split_once(')'))
                    .map_or(after, |it| it.1);
            }
            _ => plain.push('['),
        }
    }
    plain + rest
}

#[test]
fn a_docstring_keeps_formulas_and_drops_what_is_only_for_rust() {
    let doc = Doc::new(
        "A norm (Ba, 2016) of `[rows]`, like [`Expr::sum`] or a [batch](Topology::batch).\n\n```text\ny[i] = x\n```\n\n\
         Python: `Norm(width,\nepsilon=1.0)`, named `norm`.\n\n```\nlet a = 1;\n\nlet b = 2;\n```\n",
    );
    assert_eq!(doc.text, "A norm (Ba, 2016) of `[rows]`, like `sum` or a batch.\n\n```text\ny[i] = x\n```");
    assert_eq!(doc.python, ["Norm(width, epsilon=1.0)", "norm"]);
    assert_eq!(doc.title(), "A norm");
}
