//! The driver for the Rust SDK. It speaks the driver protocol, and is built with the author's crate as `adoption`.

mod evaluation;
mod harness;
mod leaks;
mod panics;
mod shared;
mod values;

use std::io::{self, BufRead, BufReader, Read, Write};
use std::time::{Duration, Instant};

use open_feature::EvaluationContext;
use serde_json::{json, Value as Json};

use evaluation::Request;
use harness::Harness;
use values::Inexpressible;

const PROGRESS_AFTER: Duration = Duration::from_millis(250);

/// Why a request has no result.
pub enum Refusal {
    Error(String),
    Cannot(&'static str),
}

impl From<Inexpressible> for Refusal {
    fn from(Inexpressible(what): Inexpressible) -> Self {
        Self::Cannot(what)
    }
}

#[derive(Default)]
struct Driver {
    context: EvaluationContext,
    current: Option<Harness>,
    aside: Option<Harness>,
}

impl Driver {
    fn answer(&mut self, request: &Json, progress: impl FnMut()) -> Result<Json, Refusal> {
        let began = Instant::now();
        let mut call = match request["op"].as_str().unwrap_or_default() {
            "hello" => {
                self.context = values::context_from(&request["context"])?.unwrap_or_default();
                return Ok(handshake());
            }
            "echo" => return Ok(echo(&request["value"])?),
            "version" => {
                return Ok(json!(std::env::var("TCK_RUST_PACKAGE").ok().and_then(|it| it.parse::<Json>().ok())))
            }
            "build" => {
                self.current = Some(Harness::build(request["endpoint"].clone())?);
                json!({})
            }
            "register" => {
                let context = self.context.clone();
                self.harness()?.register(context)
            }
            "evaluate" => {
                let requests = request["requests"].as_array().into_iter().flatten().map(Request::from_json);
                return self.harness()?.evaluate(
                    requests.collect::<Result<_, _>>()?,
                    request["together"] == true,
                    progress,
                );
            }
            "metadata" => self.harness()?.name(),
            "hooks" => self.harness()?.hooks(Request::from_json(&request["request"])?)?,
            "shutdown" => self.harness()?.shutdown(),
            "leaks" => self.harness()?.leaks(Duration::from_secs_f64(request["wait"].as_f64().unwrap_or(0.0).max(0.0))),
            op => return self.control(op, request).map(|()| Json::Null),
        };
        call["seconds"] = json!(began.elapsed().as_secs_f64());
        Ok(call)
    }

    #[cfg_attr(not(feature = "seed"), allow(unused_variables))]
    fn control(&mut self, op: &str, request: &Json) -> Result<(), Refusal> {
        match op {
            "swap" => std::mem::swap(&mut self.current, &mut self.aside),
            "release" => self.current.take().into_iter().for_each(Harness::release),
            #[cfg(feature = "seed")]
            "seed" => adoption::seed(
                serde_json::from_value(request.clone())
                    .map_err(|error| Refusal::Error(format!("The flags do not fit the parameter of seed: {error}.")))?,
            ),
            #[cfg(feature = "outage")]
            "stop" => adoption::stop(),
            #[cfg(feature = "outage")]
            "start" => adoption::start(),
            _ => return Err(Refusal::Error(format!("The driver has no request {op:?}."))),
        }
        Ok(())
    }

    fn harness(&mut self) -> Result<&mut Harness, Refusal> {
        self.current.as_mut().map(Harness::constructed).ok_or(Refusal::Error("No provider has been built.".into()))
    }
}

fn handshake() -> Json {
    let exports =
        [("seed", cfg!(feature = "seed")), ("stop", cfg!(feature = "outage")), ("start", cfg!(feature = "outage"))];
    json!({
        "version": 1,
        "language": "rust",
        "sdk": {"name": "open-feature", "version": std::env::var("TCK_RUST_SDK").unwrap_or_default()},
        "features": [
            "metadata", "direct", "drop", "leaks", "tagged", "dateRules", "batch", "together", "hooks", "swap",
            "baseContext", "caFile", "version", "echo",
            // A resolver has no optional arguments, so this is a direct call.
            "minimal",
            // Arguments are borrowed and a result is owned, so neither side can change what the other holds.
            "altered", "tamper",
        ],
        "inexpressible": {
            "@events": "the Rust SDK has no events",
            "@lifecycle": "in the Rust SDK, initialize cannot fail and a client has no status",
            "@tracking": "the Rust SDK has no tracking",
            "@async": "the Rust SDK has no synchronous accessors to compare the asynchronous ones with",
            "@disabled-flags": "a Rust resolver is not given the code default",
            "@clean-exit": "a Rust process exits when main returns, whatever still runs",
        },
        "examines": if cfg!(target_os = "linux") { vec!["threads", "timers"] } else { vec!["timers"] },
        "overlooks": ["Tokio's blocking threads"],
        "exports": Vec::from_iter(exports.iter().filter(|(_, is_there)| *is_there).map(|(name, _)| name)),
    })
}

fn echo(value: &Json) -> Result<Json, Inexpressible> {
    if value.is_array() {
        return Ok(values::to_json(&values::value_from(value)?));
    }
    Ok(values::field_to_json(&values::field_from(value)?))
}

/// Returns the protocol's pipes. On Unix they are not the standard streams, which a provider may print to.
fn pipes() -> io::Result<(Box<dyn Read>, Box<dyn Write>)> {
    #[cfg(unix)]
    if let Ok(numbers) = std::env::var("TCK_DRIVER_PIPES") {
        use std::os::fd::FromRawFd;
        // SAFETY: tck opened both for this process, and nothing else in it knows of them. No child inherits a clone.
        let open = |number| unsafe { std::fs::File::from_raw_fd(number) }.try_clone();
        if let [Ok(input), Ok(output)] = Vec::from_iter(numbers.split(' ').map(str::parse))[..] {
            return Ok((Box::new(open(input)?), Box::new(open(output)?)));
        }
    }
    Ok((Box::new(io::stdin()), Box::new(io::stdout())))
}

fn main() -> io::Result<()> {
    panics::install_hook();
    let ((input, mut output), mut driver) = (pipes()?, Driver::default());
    for line in BufReader::new(input).lines() {
        let request: Json = serde_json::from_str(&line?)?;
        let mut send = |name: &str, member: Json| {
            let reply = format!("{}\n", json!({"id": request["id"], name: member}));
            output.write_all(reply.as_bytes()).and_then(|()| output.flush())
        };
        let mut latest = Instant::now();
        let progress = || {
            if latest.elapsed() > PROGRESS_AFTER && send("progress", json!(true)).is_ok() {
                latest = Instant::now();
            }
        };
        match driver.answer(&request, progress) {
            Ok(result) => send("result", result),
            Err(Refusal::Error(message)) => send("error", json!({"message": message})),
            Err(Refusal::Cannot(what)) => send("cannot", json!(what)),
        }?;
    }
    std::process::exit(0) // Dropping a runtime would wait for the provider's blocking tasks.
}
