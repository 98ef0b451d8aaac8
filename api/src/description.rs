//! The OpenAPI document.

use serde_json::{Value, json};
use utoipa::OpenApi;

use crate::{
    problem::Problem,
    routes::{BacktestFormat, Format},
};

/// The base of the OpenAPI document, to which the routes add their paths.
#[derive(OpenApi)]
#[openapi(
    info(
        title = "floodcast",
        description = "Daily river forecasts and return-period flood alerts. Flows are daily means in m³/s, \
            and probabilities are per day. A severity of `unknown` does not mean \"no flood\".",
        license(name = "Apache-2.0", identifier = "Apache-2.0")
    ),
    components(schemas(alerts::Status, store::DeliveryState, BacktestFormat, Format, Problem))
)]
pub struct ApiDoc;

/// Adds the parts that all routes share: the security scheme, the server prefix and `allowEmptyValue`.
pub fn finish(openapi: &utoipa::openapi::OpenApi, prefix: &str) -> Value {
    let mut document = json!(openapi);
    document["components"]["securitySchemes"] = json!({"key": {"type": "http", "scheme": "bearer"}});
    if !prefix.is_empty() {
        document["servers"] = json!([{"url": prefix}]);
    }
    let paths = document["paths"].as_object_mut().into_iter().flat_map(|paths| paths.values_mut());
    let operations = paths.filter_map(Value::as_object_mut).flat_map(|path| path.values_mut());
    let parameters =
        operations.filter_map(|operation| operation.get_mut("parameters")?.as_array_mut()).flatten();
    for parameter in parameters.filter(|parameter| parameter["in"] == "query") {
        parameter["allowEmptyValue"] = true.into();
    }
    document
}
