// The API browser.

SwaggerUIBundle({ url: "openapi.json", dom_id: "#browser", validatorUrl: null, deepLinking: true });

export {};
