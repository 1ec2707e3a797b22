//! Holds one provider, from the adoption's factory until it is dropped.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::future::Future;
use std::pin::Pin;
use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock, Weak};
use std::time::{Duration, Instant};

use open_feature::provider::FeatureProvider;
use open_feature::{Client, EvaluationContext, OpenFeature};
use serde_json::{json, Value as Json};
use tokio::runtime::Runtime;
use tokio::sync::Barrier;

use crate::evaluation::Request;
use crate::panics::{guarded, BUILT};
use crate::shared::{Provider, Shared};
use crate::{leaks, Refusal};

const LEAK_POLL: Duration = Duration::from_millis(5);

type Factory = Pin<Box<dyn Future<Output = Result<(String, Provider), String>> + Send>>;

enum State {
    Unbuilt(Factory),
    /// The factory gave an `Err`. That is how a start fails in Rust, since `initialize` cannot.
    Failed(Json),
    Built(Provider),
    Registered(OpenFeature, Arc<Client>, Weak<dyn FeatureProvider>),
    Dropped,
}

pub struct Harness {
    state: State,
    name: Option<String>,
    earlier_threads: BTreeSet<OsString>,
    runtime: Runtime,
}

impl Harness {
    pub fn build(endpoint: Json) -> Result<Self, Refusal> {
        let endpoint = serde_json::from_value(endpoint)
            .map_err(|error| Refusal::Error(format!("The endpoint does not fit the factory's parameter: {error}.")))?;
        BUILT.fetch_add(1, Ordering::SeqCst);
        let factory = Box::pin(async {
            let provider = adoption::provider(endpoint).await.map_err(|error| format!("Err: {error}"))?;
            Ok((provider.metadata().name.clone(), Arc::new(provider) as Provider))
        });
        let (earlier_threads, runtime) = (leaks::threads(), leaks::new_runtime());
        Ok(Self { state: State::Unbuilt(factory), name: None, earlier_threads, runtime })
    }

    /// Runs the factory, unless it has run. A Rust provider connects there, so that counts as part of its start.
    pub fn constructed(&mut self) -> &mut Self {
        self.state = match std::mem::replace(&mut self.state, State::Dropped) {
            State::Unbuilt(factory) => match self.run(factory) {
                Ok(Ok((name, provider))) => {
                    self.name = Some(name);
                    State::Built(provider)
                }
                Ok(Err(raised)) => State::Failed(json!({"raised": raised})),
                Err(panic) => State::Failed(panic),
            },
            state => state,
        };
        self
    }

    pub fn register(&mut self, context: EvaluationContext) -> Json {
        let provider = match std::mem::replace(&mut self.state, State::Dropped) {
            State::Built(provider) => provider,
            State::Failed(raised) => return raised,
            _ => return json!({}),
        };
        let registration = self.run(async move {
            let (mut api, handle) = (OpenFeature::default(), Arc::new(OnceLock::new()));
            api.set_evaluation_context(context).await;
            api.set_provider(Shared { provider, handle: handle.clone() }).await;
            let client = Arc::new(api.create_client());
            State::Registered(api, client, handle.get().expect("the SDK initialises a provider").clone())
        });
        registration.map(|state| self.state = state).err().unwrap_or(json!({}))
    }

    pub fn name(&self) -> Json {
        json!({"result": self.name})
    }

    pub fn evaluate(
        &self,
        requests: Vec<Request>,
        together: bool,
        mut progress: impl FnMut(),
    ) -> Result<Json, Refusal> {
        let (client, provider) = self.live()?;
        let _entered = self.runtime.enter();
        let start = Arc::new(Barrier::new(if together { requests.len() } else { 1 }));
        let tasks = requests.into_iter().map(|request| {
            let (start, answer) = (start.clone(), request.answer(client.clone(), provider.clone()));
            guarded(async move {
                start.wait().await;
                answer.await
            })
        });
        let finish = |task| {
            let answer: Result<Json, Json> = self.runtime.block_on(task);
            progress();
            answer.unwrap_or_else(|panic| panic)
        };
        // A task starts when it is made, so collecting them first makes them overlap.
        Ok(if together { Vec::from_iter(tasks).into_iter().map(finish).collect() } else { tasks.map(finish).collect() })
    }

    pub fn hooks(&self, request: Request) -> Result<Json, Refusal> {
        let listed = self.run(request.hooks(self.live()?.1));
        Ok(listed.map_or_else(|panic| panic, |hooks| json!({"result": hooks})))
    }

    pub fn shutdown(&mut self) -> Json {
        let state = std::mem::replace(&mut self.state, State::Dropped);
        let dropping = self.run(async move {
            if let State::Registered(mut api, ..) = state {
                api.shutdown().await;
            }
        });
        dropping.err().unwrap_or(json!({}))
    }

    pub fn leaks(&self, wait: Duration) -> Json {
        let deadline = Instant::now() + wait;
        loop {
            let left = leaks::left_running(&self.runtime, &self.earlier_threads);
            if left.is_empty() || Instant::now() > deadline {
                return json!({"result": left});
            }
            std::thread::sleep(LEAK_POLL);
        }
    }

    pub fn release(mut self) {
        self.shutdown();
        self.runtime.shutdown_background();
    }

    fn live(&self) -> Result<(Option<Arc<Client>>, Provider), Refusal> {
        match &self.state {
            State::Built(provider) => Some((None, provider.clone())),
            State::Registered(_, client, provider) => provider.upgrade().map(|it| (Some(client.clone()), it)),
            _ => None,
        }
        .ok_or(Refusal::Cannot("a provider whose start has failed"))
    }

    fn run<T: Send + 'static>(&self, call: impl Future<Output = T> + Send + 'static) -> Result<T, Json> {
        self.runtime.block_on(async { guarded(call).await })
    }
}
