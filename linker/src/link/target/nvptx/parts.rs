//! Divides LLVM's PTX into pieces, and notes which of them each one names.

use super::lines::{self, Mentions};
use super::statics::Statics;
use crate::link::lines::Lines;
use crate::link::target::Code;
use anyhow::{Context, Result, ensure};
use polykern_abi::parts::{Entry, Piece};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

/// The piece after the module's head, which declares the address of the statics.
const STATICS: u32 = 1;

pub fn divide(ptx: &str, kernels: &[&str], lines: &Lines) -> Result<Code> {
    let (head, items) = items(ptx);
    let (variables, items): (Vec<_>, Vec<_>) =
        items.into_iter().partition(|item| Statics::is_definition(item));
    let statics = Statics::new(&variables)?;
    // A function may have a declaration before its definition.
    let mut named = HashMap::<_, Vec<u32>>::new();
    for (piece, item) in (STATICS + 1..).zip(&items) {
        named.entry(name_of(item)).or_default().push(piece);
    }

    let mut out = Output::default();
    out.add(&head, []);
    out.add(&Statics::declaration(), []);
    let mut mentions = Vec::new();
    for item in &items {
        mentions.push((out.pieces.len(), out.add_item(item, &named, &statics, lines)?));
    }
    let mut local_bytes = vec![None; out.pieces.len()];
    let entry = |symbol: &&str| {
        let piece = named.get(symbol).and_then(|pieces| pieces.last().copied());
        let piece = piece.with_context(|| format!("the PTX lacks the kernel `{symbol}`"))?;
        Ok(Entry { piece, local_bytes: out.local_bytes(piece as usize, &mut local_bytes) })
    };
    let entries = kernels.iter().map(entry).collect::<Result<_>>()?;
    out.add_sources(&mentions, lines);
    Ok(Code { text: out.text, entries, pieces: out.pieces, statics: statics.all })
}

/// The directives that open a module, and then its functions and variables.
fn items(ptx: &str) -> (String, Vec<&str>) {
    let (mut head, mut items) = (String::new(), Vec::new());
    let (mut end, mut start, mut is_in_body) = (0, None, false);
    for line in ptx.split_inclusive('\n') {
        end += line.len();
        if start.is_none() {
            if [".version", ".target", ".address_size"].iter().any(|it| line.starts_with(it)) {
                head += line;
                continue;
            }
            // The rest are comments, and what LLVM says of its own debug information.
            if !line.starts_with('.') {
                continue;
            }
        }
        let first = *start.get_or_insert(end - line.len());
        is_in_body |= line == "{\n";
        if if is_in_body { line == "}\n" } else { code_of(line).trim_end().ends_with(';') } {
            items.push(&ptx[first..end]);
            (start, is_in_body) = (None, false);
        }
    }
    (head, items)
}

fn code_of(line: &str) -> &str {
    line.split_once("//").map_or(line, |(code, _)| code)
}

/// Where `code` has words that could name a function or a variable.
fn names_in(code: &str) -> Vec<Range<usize>> {
    let (bytes, mut found, mut at) = (code.as_bytes(), Vec::new(), 0);
    while at < bytes.len() {
        let start = at;
        while at < bytes.len()
            && matches!(bytes[at], b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'$' | b'%' | b'.')
        {
            at += 1;
        }
        if !matches!(bytes[start..at], [] | [b'0'..=b'9' | b'%', ..])
            && !bytes[start..at].contains(&b'.')
        {
            found.push(start..at);
        }
        at += 1;
    }
    found
}

fn name_of(item: &str) -> &str {
    let line = item.lines().next().unwrap_or_default();
    let names = names_in(line).into_iter().map(|name| &line[name]);
    names.into_iter().find(|name| !name.starts_with("func_retval")).unwrap_or_default()
}

#[derive(Default)]
struct Output {
    text: String,
    pieces: Vec<Piece>,
}

impl Output {
    fn add(&mut self, text: &str, uses: impl IntoIterator<Item = u32>) -> u32 {
        let (start, uses) = (self.text.len(), uses.into_iter().collect());
        self.text += text;
        self.pieces.push(Piece { text: start..self.text.len(), uses, statics: Vec::new() });
        self.pieces.len() as u32 - 1
    }

    /// Adds a function or a declaration, with its statics and its source lines rewritten.
    fn add_item(
        &mut self,
        item: &str,
        named: &HashMap<&str, Vec<u32>>,
        statics: &Statics<'_>,
        lines: &Lines,
    ) -> Result<Mentions> {
        let (mut text, mut mentions) = (String::new(), Mentions::default());
        let (mut uses, mut data) = (BTreeSet::new(), BTreeSet::new());
        let kernel = item.starts_with(".visible .entry ").then(|| name_of(item));
        for line in item.split_inclusive('\n').filter(|line| !lines::is_label(line)) {
            if let Some(operands) = line.strip_prefix("\t.loc\t") {
                mentions.write(operands, lines, &mut text);
                continue;
            }
            let (code, mut found) = (code_of(line), Vec::new());
            for name in names_in(code) {
                match named.get(&code[name.clone()]) {
                    Some(pieces) => uses.extend(pieces),
                    None => found.extend(statics.number(&code[name.clone()]).map(|it| (name, it))),
                }
            }
            if found.is_empty() {
                text += line;
                continue;
            }
            let is_whole = code.trim_end_matches(['}', ' ', '\t', '\n']).ends_with(';');
            ensure!(is_whole, "cargo-polykern cannot move the static in `{}`", line.trim());
            statics.rewrite(code, &found, kernel, &mut text);
            data.extend(found.iter().map(|&(_, number)| number));
            uses.insert(STATICS);
        }
        let piece = self.add(&text, uses);
        self.pieces[piece as usize].statics.extend(data);
        Ok(mentions)
    }

    /// The variables on the stack in the deepest chain of calls from `piece`.
    fn local_bytes(&self, piece: usize, known: &mut [Option<u32>]) -> u32 {
        if let Some(bytes) = known[piece] {
            return bytes;
        }
        // A function names itself.
        known[piece] = Some(0);
        let Piece { text, uses, .. } = &self.pieces[piece];
        let own = self.text[text.clone()]
            .split_once("__local_depot")
            .and_then(|(_, rest)| rest.split_once('[')?.1.split_once(']')?.0.parse::<u32>().ok());
        let deepest = uses.iter().map(|&used| self.local_bytes(used as usize, known)).max();
        *known[piece].insert(own.unwrap_or(0).saturating_add(deepest.unwrap_or(0)))
    }

    /// Adds the files and the names that these pieces mention.
    fn add_sources(&mut self, mentions: &[(usize, Mentions)], lines: &Lines) {
        let all = |of: fn(&Mentions) -> &BTreeSet<u32>| {
            BTreeSet::from_iter(mentions.iter().flat_map(|(_, it)| of(it)).copied())
        };
        // The driver takes a file's number for its position, so each needs all before it.
        let mut files = Vec::new();
        for number in 1..=all(|it| &it.files).pop_last().unwrap_or(0) {
            files.push(self.add(&lines::file(number, lines), files.last().copied()));
        }
        let (functions, mut names) = (all(|it| &it.functions), BTreeMap::new());
        if !functions.is_empty() {
            let start = self.add(lines::NAMES[0], []);
            let ends = [start, start + functions.len() as u32 + 1];
            names.extend(
                functions.into_iter().map(|it| (it, self.add(&lines::name(it, lines), ends))),
            );
            self.add(lines::NAMES[1], []);
        }
        for (piece, mentioned) in mentions {
            let uses = &mut self.pieces[*piece].uses;
            uses.extend(mentioned.files.last().map(|&file| files[file as usize - 1]));
            uses.extend(mentioned.functions.iter().map(|function| names[function]));
        }
    }
}
