use formwork::providers::Prices;

use super::*;

async fn cost(vendor: &str, usage: Value, prices: Option<Prices>) -> Option<f64> {
    let mut body = completion(json!({"content": "Hello."}));
    body["model"] = if vendor == "xai" { "grok-3" } else { "gpt-4o" }.into();
    body["usage"] = usage;
    let server = Server::script([Response::json(body)]).await;
    let builder = prices
        .into_iter()
        .fold(builder(vendor, &server), ProviderBuilder::prices);
    builder
        .build()
        .unwrap()
        .chat(&hello())
        .await
        .unwrap()
        .usage
        .cost
}

fn millions() -> Value {
    let details = json!({"cached_tokens": 2_000_000, "cache_write_tokens": 1_000_000});
    json!({"prompt_tokens": 4_000_000, "prompt_tokens_details": details, "completion_tokens": 1_000_000})
}

#[tokio::test]
async fn the_vendors_figure_comes_first() {
    let prices = Some(Prices::per_million(1.0, 1.0));
    assert_eq!(
        cost(
            "openrouter",
            json!({"prompt_tokens": 1, "cost": 0.25}),
            prices
        )
        .await,
        Some(0.25)
    );
    let own_key =
        json!({"cost": 0.25, "is_byok": true, "cost_details": {"upstream_inference_cost": 2.0}});
    assert_eq!(cost("openrouter", own_key, prices).await, Some(2.25));
}

#[tokio::test]
async fn the_users_prices_come_next() {
    let prices = Prices {
        input: 1.0,
        cache_read: 10.0,
        cache_write: 100.0,
        output: 1000.0,
    };
    assert_eq!(
        cost("openai-chat", millions(), Some(prices)).await,
        Some(1121.0)
    );
}

#[tokio::test]
async fn the_bundled_list_comes_last() {
    for vendor in ["openai-chat", "xai"] {
        let listed = cost(vendor, millions(), None).await;
        assert_eq!(
            listed.is_some_and(|dollars| dollars > 1.0),
            cfg!(feature = "genai-prices"),
            "{vendor}"
        );
    }
}

#[tokio::test]
async fn an_unknown_cost_stays_unknown() {
    assert_eq!(cost("vllm", millions(), None).await, None);
    assert_eq!(
        cost(
            "openai-chat",
            Value::Null,
            Some(Prices::per_million(1.0, 1.0))
        )
        .await,
        None
    );
}
