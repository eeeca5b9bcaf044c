"""Signing keys, made by OpenSSL's own program."""

import subprocess

P256 = ("-algorithm", "EC", "-pkeyopt", "ec_paramgen_curve:P-256")
KEY_KINDS = {"ec": P256, "rsa": ("-algorithm", "RSA", "-pkeyopt", "rsa_keygen_bits:2048")}
PASSPHRASE = "open 芝麻"


def openssl(*arguments):
    subprocess.run(["openssl", *map(str, arguments)], check=True, capture_output=True)


def key_pair(directory, name="key", options=P256):
    """Writes NAME.pem and NAME.pub, and returns their paths."""
    private, public = directory / f"{name}.pem", directory / f"{name}.pub"
    openssl("genpkey", *options, "-out", private)
    openssl("pkey", "-in", private, "-passin", f"pass:{PASSPHRASE}", "-pubout", "-out", public)
    return private, public
