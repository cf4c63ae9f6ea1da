//! A program on a real pseudo-terminal, and the screen as a person would see it.

use std::fs::File;
use std::io::{Read, Write};
use std::process::{Child, Command};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use rustix::fs::{Mode, OFlags};
use rustix::process::{Pid, Signal, kill_process};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use rustix::termios::{LocalModes, Winsize, tcgetattr, tcsetwinsize};

const PATIENCE: Duration = Duration::from_secs(240);
const GLANCE: Duration = Duration::from_millis(50);

pub(crate) const UP: &str = "\x1b[A";
pub(crate) const DOWN: &str = "\x1b[B";
pub(crate) const END: &str = "\x1b[F";
pub(crate) const ENTER: &str = "\r";
/// A lone escape byte could join the next key, so this is the unambiguous form.
pub(crate) const ESC: &str = "\x1b[27u";
pub(crate) const CTRL_C: &str = "\x03";

pub(crate) struct Pty {
    child: Child,
    keyboard: File,
    terminal: File,
    modes: LocalModes,
    output: Receiver<Vec<u8>>,
    parser: vt100::Parser,
    /// Every byte that the program has written.
    pub(crate) written: Vec<u8>,
}

impl Pty {
    pub(crate) fn start(program: Command, columns: u16, rows: u16) -> Self {
        let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
        let keyboard = File::from(openpt(flags).unwrap());
        grantpt(&keyboard).unwrap();
        unlockpt(&keyboard).unwrap();
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let name = ptsname(&keyboard, []).unwrap();
        let terminal = File::from(rustix::fs::open(name, flags, Mode::empty()).unwrap());
        set_size(&terminal, columns, rows);
        let modes = tcgetattr(&terminal).unwrap().local_modes;

        // In a session of its own, the program cannot reach the terminal that runs the tests.
        let mut command = Command::new("setsid");
        command.arg("--ctty").arg(program.get_program());
        command.args(program.get_args()).env_clear();
        command.envs(
            program
                .get_envs()
                .filter_map(|(name, it)| Some((name, it?))),
        );
        command.env("TERM", "xterm-256color");
        command.current_dir(program.get_current_dir().unwrap_or(".".as_ref()));
        let end = || terminal.try_clone().unwrap();
        command.stdin(end()).stdout(end()).stderr(end());

        let (sender, output) = channel();
        let mut display = keyboard.try_clone().unwrap();
        std::thread::spawn(move || {
            let mut buffer = [0; 8192];
            while let Ok(length @ 1..) = display.read(&mut buffer) {
                let _ = sender.send(buffer[..length].to_vec());
            }
        });
        Self {
            child: command.spawn().expect("setsid, from util-linux"),
            keyboard,
            terminal,
            modes,
            output,
            parser: vt100::Parser::new(rows, columns, 0),
            written: Vec::new(),
        }
    }

    pub(crate) fn types(&mut self, keys: &str) -> &mut Self {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }

    pub(crate) fn pastes(&mut self, text: &str) -> &mut Self {
        self.types(&format!("\x1b[200~{text}\x1b[201~"))
    }

    pub(crate) fn resize(&mut self, columns: u16, rows: u16) -> &mut Self {
        self.parser.screen_mut().set_size(rows, columns);
        set_size(&self.terminal, columns, rows);
        self
    }

    pub(crate) fn signal(&mut self, signal: Signal) -> &mut Self {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
        self
    }

    /// The text on the screen, with each run of spaces and line breaks as one space.
    pub(crate) fn text(&self) -> String {
        let rows: Vec<_> = self.parser.screen().rows(0, u16::MAX).collect();
        let words: Vec<_> = rows.iter().flat_map(|it| it.split_whitespace()).collect();
        words.join(" ")
    }

    /// Waits until the screen shows this text.
    #[track_caller]
    pub(crate) fn sees(&mut self, text: &str) -> &mut Self {
        self.until(text, |pty| pty.text().contains(text));
        self
    }

    /// Waits for the exit code, and asserts that the terminal is as it was found.
    #[track_caller]
    pub(crate) fn ends_restored(&mut self) -> i32 {
        self.until("an exit", |pty| pty.child.try_wait().unwrap().is_some());
        self.until("the screen, cursor and pasting as they were", |pty| {
            let screen = pty.parser.screen();
            !(screen.alternate_screen() || screen.hide_cursor() || screen.bracketed_paste())
        });
        assert_eq!(tcgetattr(&self.keyboard).unwrap().local_modes, self.modes);
        self.child.wait().unwrap().code().unwrap_or(-1)
    }

    pub(crate) fn is_taken_over(&self) -> bool {
        self.parser.screen().alternate_screen()
            && tcgetattr(&self.keyboard).unwrap().local_modes != self.modes
    }

    #[track_caller]
    fn until(&mut self, what: &str, mut done: impl FnMut(&mut Self) -> bool) {
        let start = Instant::now();
        while !done(self) {
            let screen = self.parser.screen().contents();
            assert!(start.elapsed() < PATIENCE, "no {what:?} in:\n{screen}");
            if let Ok(bytes) = self.output.recv_timeout(GLANCE) {
                self.parser.process(&bytes);
                self.written.extend(bytes);
            }
        }
    }
}

impl Drop for Pty {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn set_size(terminal: &File, columns: u16, rows: u16) {
    let size = Winsize {
        ws_col: columns,
        ws_row: rows,
        ws_xpixel: 0,
        ws_ypixel: 0,
    };
    tcsetwinsize(terminal, size).unwrap();
}
