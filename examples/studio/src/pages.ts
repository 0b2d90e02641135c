// The studio's pages.
import type { Order } from "hookonce";
import type { Details } from "./orders.js";

function escapeHTML(text: string): string {
  return text.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

function layout(content: string): string {
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Studio</title>
<link rel="icon" href="data:,">
<style>
  :root { color-scheme: light dark; font: 1.1rem/1.5 system-ui, sans-serif; }
  body { max-width: 34rem; margin: 3rem auto; padding: 0 1rem; overflow-wrap: anywhere; }
  label { display: block; margin-bottom: 1rem; }
  input, button { font: inherit; padding: .4rem .8rem; box-sizing: border-box; }
  input, video, progress { width: 100%; }
</style>
<main>${content}</main>`;
}

/** The form posts to its own address, which holds the order's id. */
export function formPage(): string {
  return layout(`<h1>Order a video</h1>
<form method="post">
  <label>What should it show? <input name="prompt" required maxlength="500" placeholder="A tram in fog"></label>
  <label>Your email <input name="email" type="email" required placeholder="you@example.com"></label>
  <button>Order</button>
</form>`);
}

export function retryPage({ prompt, email }: Details): string {
  return layout(`<p>We could not confirm your order. It is safe to try again: you get one video.</p>
<form method="post">
  <input type="hidden" name="prompt" value="${escapeHTML(prompt)}">
  <input type="hidden" name="email" value="${escapeHTML(email)}">
  <button>Try again</button>
</form>`);
}

export function messagePage(message: string): string {
  return layout(`<p>${escapeHTML(message)}</p><p><a href="/">Order a video</a></p>`);
}

export function orderPage({ context, statusUrl }: Order<Details>): string {
  return layout(`<h1>${escapeHTML(context.prompt)}</h1>
<video data-status-url="${escapeHTML(statusUrl)}" hidden controls autoplay muted loop playsinline></video>
<p role="status">Connecting…</p>
<progress aria-label="Making the video"></progress>
<p><a href="/">Order another</a></p>
<script type="importmap">{"imports": {"hookonce/browser": "/hookonce.js"}}</script>
<script type="module" src="/player.js"></script>`);
}
