-- The database keeps the rules that must hold whatever the code does. Load this as the user that the server connects as.

CREATE TABLE shops (
    id text PRIMARY KEY,
    last_order integer NOT NULL DEFAULT 0
);

-- A key is long and random, so its SHA-256 is all that needs storing.
CREATE TABLE api_keys (
    digest bytea PRIMARY KEY,
    shop text NOT NULL REFERENCES shops,
    person text NOT NULL,
    scopes text[] NOT NULL
);

CREATE TYPE order_status AS ENUM ('placed', 'paid', 'refunded');

CREATE TABLE orders (
    shop text DEFAULT current_setting('orders.shop') REFERENCES shops,
    number integer,
    customer text NOT NULL,
    total numeric(12, 2) NOT NULL CHECK (total > 0),
    status order_status NOT NULL DEFAULT 'placed',
    placed_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (shop, number)
);

-- With a sequence, order 8 could commit before order 7, and a subscriber who had read 8 would never see 7.
-- This counter's row stays locked until the commit, so a shop's orders commit in the order of their numbers.
CREATE FUNCTION number_order() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path = public, pg_temp AS $$
BEGIN
    UPDATE shops SET last_order = last_order + 1 WHERE id = NEW.shop RETURNING last_order INTO STRICT NEW.number;
    RETURN NEW;
END $$;

CREATE TRIGGER number_order BEFORE INSERT ON orders FOR EACH ROW EXECUTE FUNCTION number_order();

-- The money that is to be sent back. The primary key allows one refund for an order.
CREATE TABLE refunds (
    shop text DEFAULT current_setting('orders.shop'),
    number integer,
    amount numeric(12, 2) NOT NULL,
    refunded_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (shop, number),
    FOREIGN KEY (shop, number) REFERENCES orders
);

CREATE TABLE receipts (
    shop text DEFAULT current_setting('orders.shop'),
    number integer,
    name text NOT NULL,
    bytes bytea NOT NULL,
    PRIMARY KEY (shop, number),
    FOREIGN KEY (shop, number) REFERENCES orders
);

-- The server takes this role in each transaction, because row security does not hold a table's owner or a superuser.
CREATE ROLE orders_shop;
GRANT orders_shop TO CURRENT_USER;
GRANT SELECT, INSERT ON orders, refunds, receipts TO orders_shop;
GRANT UPDATE (status) ON orders TO orders_shop;

ALTER TABLE orders ENABLE ROW LEVEL SECURITY;
ALTER TABLE refunds ENABLE ROW LEVEL SECURITY;
ALTER TABLE receipts ENABLE ROW LEVEL SECURITY;
CREATE POLICY own_shop ON orders USING (shop = current_setting('orders.shop'));
CREATE POLICY own_shop ON refunds USING (shop = current_setting('orders.shop'));
CREATE POLICY own_shop ON receipts USING (shop = current_setting('orders.shop'));
