# A ping over HTTPS reaches a server that the system trusts, and no other.
. "$(dirname "$0")/common"
need_packages openssl python3
cd "$scratch"
openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -days 2 -subj /CN=localhost \
  -addext subjectAltName=DNS:localhost -addext basicConstraints=critical,CA:FALSE 2>/dev/null
python3 - <<'PYTHON' 2>/dev/null &
import http.server
import pathlib
import ssl


class Monitor(http.server.BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        with open("routes", "a") as routes:
            print(self.path.split("?")[0], file=routes)
        self.send_response(200)
        self.send_header("Content-Length", "0")
        self.end_headers()


server = http.server.HTTPServer(("127.0.0.1", 0), Monitor)
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain("cert.pem", "key.pem")
server.socket = context.wrap_socket(server.socket, server_side=True)
pathlib.Path("port").write_text(str(server.server_port))
server.serve_forever()
PYTHON
server=$!
stop_servers() { kill "$server"; }
wait_until test -s port

RUNWATCH_PING="https://localhost:$(cat port)/key"
export RUNWATCH_PING NO_PROXY=localhost
"$RUNWATCH" -- true 2>err
grep 'TLS.*certificate' err
[ ! -e routes ] || fail "it trusted a stranger"
SSL_CERT_FILE=cert.pem exits 123 "$RUNWATCH" -o absent -- true
[ "$(xargs <routes)" = '/key/start /key/123' ] || fail "the monitor got: $(cat routes)"
