// The script of an order's page. It runs in the browser, and talks only to the order's status URL.
import { type Progress, watch } from "hookonce/browser";

const video = document.querySelector("video") as HTMLVideoElement;
const status = document.querySelector("[role=status]") as HTMLElement;
const bar = document.querySelector("progress") as HTMLProgressElement;

let stopWatching = () => {};
/** How often in a row the video has failed to load. */
let failures = 0;

function say(text: string, busy = false): void {
  status.textContent = text;
  bar.hidden = !busy;
}

function show(progress: Progress): void {
  // The video is shown as soon as it is saved, whatever becomes of the email.
  const link = progress.files.find((file) => file.type === "video" && !file.stage)?.url;
  video.hidden = !link;
  if (link) {
    if (!video.src || video.error) {
      video.src = link;
    }
  } else if (progress.status === "done") {
    say("Your video is no longer kept.");
  } else if (progress.status === "failed" && progress.step !== "resubmit") {
    say("Your video could not be made.");
  } else if (progress.status === "stuck") {
    say("We could not deliver your video yet, and are looking into it.");
  } else if (progress.status === "overdue") {
    say("Your video is late. We will email you when it comes.", true);
  } else {
    say("Your video is being made. We will email you the link too.", true);
  }
}

function follow(): void {
  stopWatching();
  stopWatching = watch(video.dataset.statusUrl ?? "", show, () => say("This page has expired. Please reload it."));
}

// The link may have expired, or its server may be restarting. To watch again brings a new link once the server is
// back. If that fails too, the fault is the file's.
video.onerror = () => {
  failures++;
  say(failures === 1 ? "Reconnecting…" : "Your video cannot be loaded. Its file may have been removed.");
  setTimeout(follow, Math.min(500 * failures, 30_000));
};
video.onloadeddata = () => {
  failures = 0;
  say("Your video is ready.");
};

follow();
