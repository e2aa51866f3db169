from shiftpair.cli.app import main

main()
