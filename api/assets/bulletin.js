// Subscribes to the bulletin that the page shows.

import { subscriptionForm } from "./subscriptions.js";

const bbox = new URLSearchParams(location.search).get("bbox") || undefined;
subscriptionForm(() => ({ bulletin: true, bbox: bbox?.split(",").map(Number) }));
