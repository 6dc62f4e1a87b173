# The sample app. It tells the test what it saw, and obeys the same words in its value as the kubelet's stand-in.
value=${VALUE:-$(cat /etc/value)}

report() {
  body="{\"pod\": \"$HOSTNAME\", \"event\": \"$1\", \"value\": \"$value\"}"
  wget -q -O /dev/null --post-data "$body" "$WITNESS"
}

stop() {
  report terminating
  # It goes on serving meanwhile, as an app does while its load balancer catches up.
  while [ -e /tmp/draining ]; do sleep 1; done
  report stopped
  exit 0
}

trap stop TERM
if [ "$value" = drains ]; then touch /tmp/draining; fi
report started

case $value in
  sandbox:crash) exit 1 ;;
  sandbox:crash-after-*)
    sleep "${value##*-}" &
    wait
    exit 1
    ;;
  fragile)
    while sleep 3 && report running; do :; done &
    wait
    exit 1
    ;;
  sandbox:unready) ;;
  *) touch /tmp/ready ;;
esac

echo "$HOSTNAME" >/tmp/index.html
httpd -f -p 8080 -h /tmp &
wait
