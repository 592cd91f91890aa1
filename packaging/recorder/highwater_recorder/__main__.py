from highwater_recorder import _launch

if __name__ == "__main__":
    _launch()
