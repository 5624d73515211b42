//! The text of the C headers.

use std::fmt::Write;

use crate::declare::Declaration;

const LINE: usize = 110;

const CONFIG: &str = "/* DYNET_C_USE_CUDA stays undefined: these headers serve every build, and a GPU is chosen at run time. */\n";

const DEFINE: &str = r#"#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define DYNET_C_EXTERN extern "C"
#else
#define DYNET_C_EXTERN extern
#endif

#ifdef __GNUC__
#define DYNET_C_EXPORT __attribute__((visibility("default")))
#else
#define DYNET_C_EXPORT
#endif

#define DYNET_C_API DYNET_C_EXTERN DYNET_C_EXPORT

/* Any input but 0 is true. */
typedef uint32_t DYNET_C_BOOL;
#define DYNET_C_FALSE 0
#define DYNET_C_TRUE 1

/* What every function returns. After an error, dynetGetMessage gives the cause, and nothing has changed. */
typedef uint32_t DYNET_C_STATUS;
#define DYNET_C_OK 0
#define DYNET_C_ERROR -1

/* Rules for all functions:
 *
 * - You own each handle that you get, unless its function calls it borrowed. Delete your own, in any order.
 * - NULL is an error, except for an empty array and where a function says otherwise.
 * - Arrays and strings are copied during the call. Elements are column-major, with the batch last.
 * - A result with a `size` takes two calls. With a NULL buffer, *size is set to its length, which for a string
 *   counts the NUL. With a buffer, *size is the buffer's capacity and is left alone. */
"#;

/// One of the headers that declare functions.
pub(crate) struct Header {
    pub name: &'static str,
    pub topic: &'static str,
    pub includes: &'static [&'static str],
    /// The `X` of each `dynetX_t` that it introduces.
    pub handles: &'static [&'static str],
    pub tables: &'static [&'static [Declaration]],
}

/// The name and the text of these headers, and of those that they all share.
pub(crate) fn files(headers: &[Header]) -> Vec<(String, String)> {
    let all = ["config", "define"].into_iter().chain(headers.iter().map(|header| header.name));
    let mut files = vec![
        file("api", "All of DyNet's C API, as dyngrad provides it.", &includes(all)),
        file("config", "How the library was built.", CONFIG),
        file("define", "The types, macros and rules that all functions share.", DEFINE),
    ];
    for Header { name, topic, includes: others, handles, tables } in headers {
        let mut body = includes(["define"].iter().chain(*others).copied());
        body += if handles.is_empty() { "" } else { "\n" };
        handles.iter().for_each(|handle| _ = writeln!(body, "typedef struct dynet{handle} dynet{handle}_t;"));
        body.extend(tables.iter().copied().flatten().map(declaration));
        files.push(file(name, topic, &body));
    }
    files
}

fn includes<'a>(names: impl Iterator<Item = &'a str>) -> String {
    names.map(|name| format!("#include <dynet_c/{name}.h>\n")).collect()
}

fn file(name: &str, topic: &str, body: &str) -> (String, String) {
    let guard = format!("DYNET_C_{}_H_", name.to_uppercase().replace('-', "_"));
    let top = format!("/* {topic}\n * Generated from compat/dynet-c; do not edit. */\n");
    (format!("{name}.h"), format!("{top}\n#ifndef {guard}\n#define {guard}\n\n{body}\n#endif\n"))
}

fn declaration(Declaration { name, comment, parameters }: &Declaration) -> String {
    let spelt =
        |(kind, name): (String, &str)| format!("{kind}{}{name}", if kind.ends_with('*') { "" } else { " " });
    let mut parameters: Vec<_> = parameters().into_iter().map(spelt).collect();
    if parameters.is_empty() {
        parameters.push("void".into());
    }
    let mut text = format!("\n/*{} */\nDYNET_C_API DYNET_C_STATUS {name}(", comment.join("\n *"));
    for (position, parameter) in parameters.iter().enumerate() {
        let used = text.len() - text.rfind('\n').unwrap_or(0);
        let fits = used + parameter.len() + 2 < LINE;
        text += [",\n    ", ", ", "\n    ", ""][usize::from(fits) + 2 * usize::from(position == 0)];
        text += parameter;
    }
    text + ");\n"
}
