"""The entry point of `relay` and `go-ai-native-tcg`."""


def main() -> None:
    from relay.cli import cli

    cli()


if __name__ == "__main__":
    main()
