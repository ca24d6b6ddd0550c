-- Two shops to try the server with. Their keys are public, so keep this out of a real database.

INSERT INTO shops (id) VALUES ('acme'), ('globex');

INSERT INTO api_keys (digest, shop, person, scopes) VALUES
    (sha256('demo-key-of-ada'), 'acme', 'ada', '{orders:write,orders:refund}'),
    (sha256('demo-key-of-bob'), 'globex', 'bob', '{orders:write}');

INSERT INTO orders (shop, customer, total, status)
SELECT 'acme', 'Acme customer ' || n, n * 1.10, CASE WHEN n <= 200 THEN 'paid' ELSE 'placed' END::order_status
FROM generate_series(1, 250) AS n;

INSERT INTO orders (shop, customer, total, status)
SELECT 'globex', 'Globex customer ' || n, n * 99.99, 'paid'
FROM generate_series(1, 3) AS n;
