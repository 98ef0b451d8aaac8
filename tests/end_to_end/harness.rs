//! A project in a temporary folder, and a server on a free port. With `FLOODCAST_TEST_ON_POSTGRES`, the URL of a
//! server with a query, each project has a new database there.

use std::{
    collections::BTreeMap,
    fs,
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    sync::LazyLock,
};

use serde_json::Value;
use tempfile::TempDir;

pub type Row = BTreeMap<String, String>;

pub struct Project {
    folder: TempDir,
    pub now: String,
    /// With a key, a test that adds several gauges does not wait a minute for the quota.
    pub open_meteo_key: &'static str,
    pub database: Option<String>,
}

pub struct Ran {
    pub out: String,
    pub err: String,
}

/// The demo's output, and the bytes of its store and emulator. It runs once for all tests.
pub static DEMO: LazyLock<(String, [Vec<u8>; 2])> = LazyLock::new(|| {
    let project = Project::on_sqlite();
    (project.run("demo --no-serve").out, DEMO_FILES.map(|name| fs::read(project.path(name)).unwrap()))
});
const DEMO_FILES: [&str; 2] = ["floodcast.db", "models/weather.safetensors"];

pub fn asset(name: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("assets/demo").join(name)).unwrap()
}

pub fn rows(csv: &str) -> Vec<Row> {
    csv::Reader::from_reader(csv.as_bytes()).deserialize().collect::<Result<_, _>>().unwrap()
}

pub fn number(row: &Row, column: &str) -> f64 {
    row[column].parse().unwrap_or_else(|_| panic!("{column} is no number in {row:?}"))
}

impl Project {
    pub fn on_sqlite() -> Self {
        Self {
            folder: TempDir::new().unwrap(),
            open_meteo_key: "",
            now: "2020-06-01T06:00:00Z".into(),
            database: None,
        }
    }

    pub fn empty() -> Self {
        let mut project = Self::on_sqlite();
        if let Ok(server) = std::env::var("FLOODCAST_TEST_ON_POSTGRES") {
            let name =
                project.folder.path().file_name().unwrap().to_str().unwrap().to_lowercase().replace('.', "");
            finish(Command::new("psql").args([&server, "-c", &format!("CREATE DATABASE {name}")]), &[0]);
            project.database = Some(format!("{server}&dbname={name}"));
        }
        project
    }

    /// Moves the folder's `floodcast.db` into the project's database, if it has one.
    pub fn adopt_file(&self) {
        if let Some(url) = &self.database {
            self.run(&format!("copy --to {url}"));
        }
    }

    /// All that is stored, to be searched or compared.
    pub fn stored(&self) -> String {
        let Some(url) = &self.database else {
            return String::from_utf8_lossy(&fs::read(self.path("floodcast.db")).unwrap()).into_owned();
        };
        let dump = finish(Command::new("pg_dump").args(["--data-only", url]), &[0]).out;
        dump.lines().filter(|line| !line.starts_with('\\')).collect()
    }

    /// Reads the store directly, for data that no command prints.
    pub fn with_store<T>(&self, read: impl AsyncFnOnce(&store::Store) -> T) -> T {
        tokio::runtime::Runtime::new().unwrap().block_on(async {
            let store = match &self.database {
                Some(url) => store::Store::open_postgres(url).await,
                None => store::Store::open_file(&self.path("floodcast.db")).await,
            };
            read(&store.unwrap()).await
        })
    }

    /// A copy of the project that the demo leaves.
    pub fn demo() -> Self {
        let project = Self::empty();
        fs::create_dir(project.path("models")).unwrap();
        for (name, bytes) in DEMO_FILES.iter().zip(&DEMO.1) {
            project.write(name, bytes);
        }
        project.adopt_file();
        project
    }

    /// With a clock that is later than all reference data.
    pub fn in_2027() -> Self {
        let mut project = Self::empty();
        project.now = "2027-01-01T06:00:00Z".into();
        project
    }

    /// The Fulda's gauge, with no series yet.
    pub fn with_gauge() -> Self {
        let project = Self::empty();
        project.import("gauges", "id,name,lat,lon,area_km2\nfulda,Fulda,51.19,9.5,2976.41\n");
        project
    }

    /// The Fulda alone, with no emulator.
    pub fn fulda() -> Self {
        let project = Self::with_gauge();
        project.import("series --gauge fulda", &asset("fulda.csv"));
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    pub fn table(&self, name: &str) -> Vec<Row> {
        rows(&fs::read_to_string(self.path(name)).unwrap())
    }

    pub fn import(&self, what: &str, text: &str) -> Ran {
        self.write("input.csv", text);
        self.run(&format!("import {what} input.csv"))
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_floodcast"));
        command.current_dir(self.folder.path()).env("FLOODCAST_NOW", &self.now).args(arguments.split(' '));
        command.env("FLOODCAST_DATABASE_URL", self.database.as_deref().unwrap_or_default());
        command
            .env("NO_PROXY", "*")
            .env_remove("USGS_API_KEY")
            .env("OPEN_METEO_API_KEY", self.open_meteo_key);
        command
    }

    pub fn run(&self, arguments: &str) -> Ran {
        finish(&mut self.command(arguments), &[0])
    }

    /// The message of a command that must fail, and not by a panic.
    pub fn refusal(&self, arguments: &str) -> String {
        finish(&mut self.command(arguments), &[1, 2]).err
    }

    pub fn forecast_of(&self, gauge: &str, date: &str) -> Vec<Row> {
        rows(&self.run(&format!("export forecast --format csv --gauge {gauge} --date {date}")).out)
    }

    pub fn serve(&self) -> Server {
        let mut child = self.command("serve --listen 127.0.0.1:0").stdout(Stdio::piped()).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        Server { address: line.split(' ').find(|word| word.starts_with("http://")).unwrap().into(), child }
    }
}

impl Drop for Project {
    /// Otherwise the databases of all tests would take gigabytes.
    fn drop(&mut self) {
        if let Some((server, name)) = self.database.as_ref().and_then(|url| url.rsplit_once("&dbname=")) {
            Command::new("psql")
                .args([server, "-c", &format!("DROP DATABASE {name} WITH (FORCE)")])
                .output()
                .ok();
        }
    }
}

pub fn finish(command: &mut Command, allowed_codes: &[i32]) -> Ran {
    let output = command.output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    let code = output.status.code();
    assert!(code.is_some_and(|code| allowed_codes.contains(&code)), "{command:?} gave {code:?}:\n{out}{err}");
    Ran { out, err }
}

pub struct Server {
    child: Child,
    address: String,
}

impl Server {
    /// The status, content type and body.
    pub fn request(&self, method: &str, path: &str) -> (u16, String, Value) {
        self.send(method, path, None, "")
    }

    pub fn send(&self, method: &str, path: &str, key: Option<&str>, body: &str) -> (u16, String, Value) {
        let agent = ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build().new_agent();
        let request = ureq::http::Request::builder().method(method).uri(format!("{}{path}", self.address));
        let request =
            key.iter().fold(request, |request, key| request.header("authorization", format!("Bearer {key}")));
        let mut reply = agent.run(request.body(body).unwrap()).unwrap();
        let content_type =
            reply.headers().get("content-type").map_or("", |own| own.to_str().unwrap()).to_owned();
        let body = serde_json::from_reader(reply.body_mut().as_reader()).unwrap_or_default();
        (reply.status().as_u16(), content_type, body)
    }

    pub fn get(&self, path: &str) -> Value {
        let (status, _, body) = self.request("GET", path);
        assert_eq!(status, 200, "{path}: {body}");
        body
    }

    pub fn text(&self, path: &str) -> String {
        let agent = ureq::Agent::config_builder().proxy(None).build().new_agent();
        agent.get(format!("{}{path}", self.address)).call().unwrap().body_mut().read_to_string().unwrap()
    }

    /// The items of a list, through all its pages.
    pub fn list(&self, path: &str, key: &str) -> Vec<Value> {
        let pages =
            std::iter::successors(Some(self.get(path)), |page| Some(self.get(page["next"].as_str()?)));
        pages.flat_map(|page| page[key].as_array().unwrap().clone()).collect()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
}
