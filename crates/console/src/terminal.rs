//! Standard input as a source of commands, read on a thread of its own: a line editor on a
//! terminal, plain lines from a pipe.

use redistinto_program::screen;
use redistinto_protocol::lang::{pick, tr};
use redistinto_protocol::text;
use redistinto_view::grammar::{Argument, COMMANDS, Syntax, split};
use rustix::termios::{OptionalActions, Termios, tcgetattr, tcgetpgrp, tcsetattr};
use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::history::MemHistory;
use rustyline::{
    Cmd, CompletionType, ConditionalEventHandler, Context, Editor, Event, EventContext,
    EventHandler, ExternalPrinter, KeyEvent, Movement, RepeatCount,
};
use std::io::{self, BufReader, IsTerminal};
use tokio::sync::{mpsc, oneshot};

/// The longest line accepted, far longer than any command.
const LINE_BYTES: usize = 8192;

pub enum Input {
    /// The next line is read once the sender is dropped.
    Line(String, oneshot::Sender<()>),
    /// Asks for the completions of an argument that starts with this prefix.
    Complete(Argument, String, oneshot::Sender<Vec<String>>),
    /// Ctrl-D or Ctrl-C on a terminal.
    Quit,
}

/// Whether standard input and output are both a terminal, with this process in the foreground.
pub fn is_interactive() -> bool {
    screen::is_watched() && owns_terminal()
}

/// False in a background job, which the kernel would stop if it used the terminal.
fn owns_terminal() -> bool {
    io::stdin().is_terminal()
        && tcgetpgrp(io::stdin())
            .ok()
            .is_none_or(|group| group.as_raw_pid() == nix::unistd::getpgrp().as_raw())
}

/// The channel closes at the end of a pipe.
pub fn read_input(extra: &'static [Syntax]) -> mpsc::Receiver<Input> {
    let (input, receiver) = mpsc::channel(1);
    std::thread::spawn(move || {
        if is_interactive() {
            if let Err(error) = edit(&input, extra) {
                tracing::warn!("the console cannot read the terminal: {error}");
            }
        } else if owns_terminal() || !io::stdin().is_terminal() {
            read_lines(&input);
        }
        if owns_terminal() {
            let _ = input.blocking_send(Input::Quit);
        }
    });
    receiver
}

/// Waits until the line has run, and returns whether the console takes more.
fn submit(input: &mpsc::Sender<Input>, line: String) -> bool {
    let (done, finished) = oneshot::channel();
    let open = input.blocking_send(Input::Line(line, done)).is_ok();
    let _ = finished.blocking_recv();
    open && !input.is_closed()
}

fn read_lines(input: &mpsc::Sender<Input>) {
    let (mut stdin, mut line) = (BufReader::new(text::decoded(io::stdin())), Vec::new());
    while let Ok(Some(whole)) = text::read_line(&mut stdin, &mut line, LINE_BYTES) {
        match decode(&line, whole) {
            Ok(line) => _ = submit(input, line),
            Err(cause) => screen::log(format!("error: {cause}")),
        }
    }
}

/// A piped line as text. Its comment may be in any encoding.
fn decode(bytes: &[u8], whole: bool) -> Result<String, String> {
    if bytes.trim_ascii().contains(&b'\r') {
        return Err(tr!(
            "the line holds a bare carriage return; end lines with LF or CRLF",
            "la línea tiene un retorno de carro suelto; termine las líneas con LF o CRLF"
        ));
    }
    let line = String::from_utf8_lossy(bytes);
    let garbled = str::from_utf8(bytes).is_err()
        && split(&line).iter().any(|word| word.contains(char::REPLACEMENT_CHARACTER));
    if garbled || !whole {
        return Err(tr!(
            "a command is UTF-8 text of at most {LINE_BYTES} bytes",
            "un comando es texto UTF-8 de {LINE_BYTES} bytes como máximo"
        ));
    }
    Ok(line.into())
}

fn edit(input: &mpsc::Sender<Input>, extra: &'static [Syntax]) -> rustyline::Result<()> {
    let config = rustyline::Config::builder()
        .auto_add_history(true)
        .completion_type(CompletionType::List)
        .bracketed_paste(false)
        .build();
    let mut editor = Editor::with_history(config, MemHistory::new())?;
    editor.set_helper(Some(Completions { input: input.clone(), extra }));
    editor.bind_sequence(KeyEvent::ctrl('C'), EventHandler::Conditional(Box::new(ClearFirst)));
    if let Ok(mut printer) = editor.create_external_printer() {
        screen::redirect(Box::new(move |line| _ = printer.print(line)));
    }
    loop {
        match editor.readline("> ") {
            Ok(line) => {
                if !submit(input, line) {
                    return Ok(());
                }
            }
            Err(ReadlineError::Eof | ReadlineError::Interrupted) => return Ok(()),
            Err(ReadlineError::Io(error)) if error.kind() == io::ErrorKind::InvalidData => {
                screen::log(pick(
                    "error: that was not UTF-8; set the terminal to UTF-8",
                    "error: eso no era UTF-8; configure la terminal en UTF-8",
                ));
            }
            Err(error) => return Err(error),
        }
    }
}

/// Ctrl-C clears a line that has text, and stops only on an empty one.
struct ClearFirst;

impl ConditionalEventHandler for ClearFirst {
    fn handle(&self, _: &Event, _: RepeatCount, _: bool, context: &EventContext) -> Option<Cmd> {
        (!context.line().is_empty()).then_some(Cmd::Kill(Movement::WholeBuffer))
    }
}

struct Completions {
    input: mpsc::Sender<Input>,
    extra: &'static [Syntax],
}

impl Completer for Completions {
    type Candidate = String;

    fn complete(
        &self,
        line: &str,
        at: usize,
        _: &Context,
    ) -> rustyline::Result<(usize, Vec<String>)> {
        let before = line[..at].trim_end_matches(|c: char| !c.is_whitespace());
        let (prefix, tables) = (&line[before.len()..at], [COMMANDS, self.extra]);
        let mut words: Vec<String> = match before.split_whitespace().count() {
            0 => tables.into_iter().flatten().flat_map(Syntax::names).map(String::from).collect(),
            earlier => {
                let syntax = tables.into_iter().find_map(|table| Syntax::of(before, table));
                let argument = syntax.and_then(|syntax| syntax.arguments.get(earlier - 1));
                let (reply, words) = oneshot::channel();
                let ask = argument.map(|&argument| Input::Complete(argument, prefix.into(), reply));
                ask.map(|ask| self.input.blocking_send(ask));
                words.blocking_recv().unwrap_or_default()
            }
        };
        let prefix = if before.trim().is_empty() { prefix.to_lowercase() } else { prefix.into() };
        words.retain(|word| word.starts_with(&prefix));
        if let [only] = &mut words[..] {
            only.push(' ');
        }
        Ok((before.len(), words))
    }
}

impl rustyline::Helper for Completions {}
impl rustyline::highlight::Highlighter for Completions {}
impl rustyline::validate::Validator for Completions {}
impl rustyline::hint::Hinter for Completions {
    type Hint = String;
}

/// Puts the terminal back as it was when dropped. The line editor does so itself only when a line
/// ends, and a signal can stop the program in the middle of one.
pub struct SavedTerminal(Option<Termios>);

impl SavedTerminal {
    pub fn of_stdin() -> Self {
        Self(tcgetattr(io::stdin()).ok().filter(|_| is_interactive()))
    }
}

impl Drop for SavedTerminal {
    fn drop(&mut self) {
        if let Some(saved) = self.0.as_ref().filter(|_| owns_terminal()) {
            screen::drain();
            let editing =
                tcgetattr(io::stdin()).is_ok_and(|now| now.local_modes != saved.local_modes);
            let _ = tcsetattr(io::stdin(), OptionalActions::Now, saved);
            if editing {
                let _ = screen::print("");
            }
        }
    }
}
