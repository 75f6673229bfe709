//! Runs one hook: writes, reads and waits together, under one deadline.

use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::time::Duration;

use ape_format::text::{decode_lossy, size, tail};
use ape_format::{Hook, Limits};
use ape_sys::process::{self, Command, Pipes, describe_exit};
use ape_sys::{Environment, fs};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::time::{Instant, sleep_until, timeout};

use crate::{Input, launch, output};

/// After a hook exits, how long a helper that still holds its output may go on writing.
const DRAIN: Duration = Duration::from_millis(50);
const STDERR_SHOWN: usize = 2_048;

/// What a plugin's hooks run with.
pub struct Setting<'a> {
    /// Already has the plugin's own variables.
    pub environment: &'a Environment,
    pub root: &'a Path,
    pub data: &'a Path,
    /// Whether the hooks expect `CLAUDE_PROJECT_DIR`.
    pub sets_project_dir: bool,
    pub accept_plain_text: bool,
    pub limits: &'a Limits,
}

#[derive(Debug, Default)]
pub struct Outcome {
    pub succeeded: bool,
    pub context: Option<String>,
    /// Why it failed, or what was ignored.
    pub message: Option<String>,
    pub system_message: Option<String>,
    pub exit_code: Option<i32>,
    pub stderr: Option<String>,
    pub duration: Option<Duration>,
}

impl Outcome {
    pub fn failed(why: impl Into<String>) -> Self {
        Self { message: Some(why.into()), ..Self::default() }
    }
}

/// When this returns, the hook's whole process tree has been killed. `stopped` gives the reason for an early end.
pub async fn run(
    hook: &Hook,
    setting: &Setting<'_>,
    input: &Input,
    prompt: Option<&str>,
    boundary_deadline: Instant,
    stopped: impl Future<Output = &'static str>,
) -> Outcome {
    let limits = setting.limits;
    let started = Instant::now();
    if started >= boundary_deadline {
        return Outcome::failed(format!(
            "Not run: the boundary's time budget of {} ms was used up.",
            limits.boundary_ms
        ));
    }
    let own_limit = Duration::try_from_secs_f64(hook.timeout)
        .unwrap_or(Duration::MAX)
        .min(Duration::from_millis(limits.hook_max_timeout_ms));
    tokio::pin!(stopped);
    let prepared = tokio::select! {
        biased;
        why = &mut stopped => Err(why.to_owned()),
        prepared = prepare(hook, setting, input, prompt) => prepared,
        () = sleep_until(boundary_deadline.min(started + own_limit)) => Err("it timed out on reaching its folder".to_owned()),
    };
    let (command, stdin) = match prepared {
        Ok(prepared) => prepared,
        Err(why) => return Outcome::failed(format!("Not run: {why}.")),
    };
    let (mut tree, Pipes { stdin: mut stdin_pipe, stdout: stdout_pipe, stderr: stderr_pipe }) =
        match process::spawn(command).await {
            Ok(spawned) => spawned,
            Err(error) => return Outcome::failed(format!("{error}.")),
        };

    let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
    let ending = {
        let max = limits.hook_output_bytes;
        let feed = async move {
            // A hook need not read its input.
            let _ = stdin_pipe.write_all(stdin.as_bytes()).await;
            drop(stdin_pipe);
            std::future::pending().await
        };
        let read = async {
            tokio::try_join!(
                capture(stdout_pipe, &mut stdout, max, "stdout"),
                capture(stderr_pipe, &mut stderr, max, "stderr")
            )
        };
        let finish = async {
            tokio::pin!(read);
            tokio::select! {
                status = tree.exited() => timeout(DRAIN, read).await.unwrap_or(Ok(((), ()))).map(|_| status),
                captured = &mut read => match captured {
                    Ok(_) => Ok(tree.exited().await),
                    Err(flood) => Err(flood),
                },
            }
        };
        tokio::select! {
            biased;
            why = stopped => Err(format!("Stopped: {why}.")),
            ending = finish => ending,
            ending = feed => ending,
            () = sleep_until(started + own_limit) => Err(format!("Timed out after {} s.", own_limit.as_secs_f64())),
            () = sleep_until(boundary_deadline) => Err(format!("Timed out: the boundary's time budget of {} ms was used up.", limits.boundary_ms)),
        }
    };
    tree.kill().await;

    let stderr = tail(decode_lossy(&stderr).trim(), STDERR_SHOWN);
    Outcome {
        stderr: (!stderr.is_empty()).then_some(stderr),
        duration: Some(started.elapsed()),
        ..judge(ending, &stdout, hook, setting)
    }
}

async fn prepare(
    hook: &Hook,
    setting: &Setting<'_>,
    input: &Input,
    prompt: Option<&str>,
) -> Result<(Command, String), String> {
    let (hook, mut environment, input, prompt) =
        (hook.clone(), setting.environment.clone(), input.clone(), prompt.map(str::to_owned));
    let (root, data, sets_project_dir, max) =
        (setting.root.to_owned(), setting.data.to_owned(), setting.sets_project_dir, setting.limits.hook_input_bytes);
    // The session's folder may be on a slow share.
    let prepared = tokio::task::spawn_blocking(move || {
        fs::create_folders(&data).map_err(|error| error.to_string())?;
        let folder =
            input.cwd().map(PathBuf::from).filter(|folder| folder.is_absolute() && folder.is_dir()).unwrap_or(data);
        let stdin = input.for_stdin(prompt.as_deref(), &folder.to_string_lossy(), max);
        let stdin = stdin.map_err(|bytes| {
            format!("its input is {}; the limit is {} (`limits.hookInputBytes`)", size(bytes), size(max))
        })?;
        if sets_project_dir {
            environment.set("CLAUDE_PROJECT_DIR", &folder);
        }
        let (program, arguments) =
            launch::program_and_arguments(&hook, &environment, &root).map_err(|error| error.to_string())?;
        Ok((Command { program, arguments, folder, environment }, stdin))
    });
    prepared.await.map_err(|error| error.to_string())?
}

/// `Err` for a flood. What was read so far stays in `bytes` even if this is dropped.
async fn capture(pipe: impl AsyncRead + Unpin, bytes: &mut Vec<u8>, max: u64, name: &str) -> Result<(), String> {
    let mut pipe = pipe.take(max + 1);
    while pipe.read_buf(bytes).await.is_ok_and(|count| count > 0) {}
    if bytes.len() as u64 > max {
        Err(format!("Its {name} passed the limit of {} (`limits.hookOutputBytes`).", size(max)))
    } else {
        Ok(())
    }
}

fn judge(ending: Result<Option<ExitStatus>, String>, stdout: &[u8], hook: &Hook, setting: &Setting) -> Outcome {
    let status = match ending {
        Ok(status) => status,
        Err(why) => return Outcome::failed(why),
    };
    let exit_code = status.and_then(|status| status.code());
    if exit_code != Some(0) {
        let note = if exit_code == Some(2) { " Elsewhere that blocks; here a hook cannot." } else { "" };
        return Outcome { exit_code, ..Outcome::failed(format!("The hook {}.{note}", describe_exit(status))) };
    }
    let output::Output { context, system_message, ignored } =
        output::read(stdout, hook.event, setting.accept_plain_text);
    match context {
        Ok(context) => {
            Outcome { succeeded: true, context, message: ignored, system_message, exit_code, ..Outcome::default() }
        }
        Err(why) => Outcome { system_message, exit_code, ..Outcome::failed(why) },
    }
}
