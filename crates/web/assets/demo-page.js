// The page of the token demonstration, whose runs come from the web server.

import { mountDemo } from "./demo.js";
import { byId, listenForShortcuts } from "./dom.js";
import { post } from "./http.js";

mountDemo(byId("demo"), { run: (plan) => post("/demo/run", JSON.stringify(plan)) });
listenForShortcuts();
