#!/bin/bash
# Chromium lays out the page at a desk's and a phone's width, for a year of an every-minute job too.
# shellcheck source=tests/real/common
source "$(dirname "$0")/common"
need_packages chromium fonts-dejavu-core
cd "$scratch"
export HOME=$scratch RUNWATCH_ROOT=$scratch/root TZ=UTC

end=$(date -d 2027-01-01 +%s)
awk -v end="$end" 'BEGIN {
  print "started,duration,verdict,rows"
  for (ago = 525600; ago > 0; ago--)
    print end - 60 * ago "," 2 + ago % 7 "," (ago == 300000 ? "wrong,12" : "ok," 900 + ago % 200)
}' | "$RUNWATCH" import -j ticks --trigger cron --tz UTC - >/dev/null
export RUNWATCH_NOW=2027-01-01T00:00:00Z
"$RUNWATCH" -j ticks --trigger cron --schedule '* * * * *' -- true
exits 123 "$RUNWATCH" -j "<img src=x>$(printf 'w%.0s' {1..80})" --trigger cron -o absent.csv -- true 2>/dev/null

RUNWATCH_NOW=2027-01-01T00:00:30Z "$RUNWATCH" report --from 365d -o page.html
[ "$(wc -c <page.html)" -lt 1000000 ] || fail "a year's page is 1 MB or more"

# The page has no script and allows none, so it is measured from a frame around it.
cat >frame.html <<'HTML'
<iframe src="page.html" style="border: 0"></iframe>
<script>
  onload = () => {
    const frame = document.querySelector("iframe"), page = frame.contentDocument;
    const all = (selector) => [...page.querySelectorAll(selector)];
    const isDrawn = (element) => ["width", "height"].some((side) => element.getBoundingClientRect()[side] > 0);
    const facts = [360, 1200].map((width) => {
      frame.width = width;
      const { scrollWidth, clientWidth } = page.documentElement;
      return `${width}: fits=${scrollWidth <= clientWidth} jobs=${all("section").filter(isDrawn).length}` +
        ` charts=${all(".plot").filter(isDrawn).length} icons=${all("use").every(isDrawn)}` +
        ` wrong=${all(".calendar .grid .wrong").filter(isDrawn).length} injected=${all("img, script").length}`;
    });
    document.body.textContent = facts.join("\n");
  };
</script>
HTML
chromium --headless --no-sandbox --disable-gpu --disable-background-networking --allow-file-access-from-files \
  --user-data-dir="$scratch/profile" --dump-dom "file://$scratch/frame.html" >seen 2>chromium.log ||
  fail "Chromium: $(cat chromium.log)"
for width in 360 1200; do
  grep -q "$width: fits=true jobs=2 charts=4 icons=true wrong=2 injected=0" seen || fail "$(cat seen)"
done
