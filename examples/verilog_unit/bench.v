// Simulates one exported case: vvp bench.vvp +case=FOLDER +out=FOLDER
module bench;
    localparam CAPACITY = 1 << 16;

    reg [7:0] image[0:CAPACITY-1];
    reg [31:0] results[0:CAPACITY-1];
    reg [7:0] narrow[0:CAPACITY-1];
    integer in_shape[0:3], out_shape[0:3], scale[0:3], offset[0:1];
    integer mode, multiplier = 1, shift = 0, written = 0;
    string folder, out, out_type;

    reg clock = 0, start = 1;
    reg [7:0] element;
    wire [31:0] address, result;
    wire valid, done;

    resize_unit unit (
        .clock, .start, .address, .element, .valid, .result, .done,
        .bilinear(mode == 2), .multiplier, .shift(shift[5:0]),
        .batches(in_shape[0][15:0]), .channels(in_shape[3][15:0]),
        .in_height(in_shape[1][13:0]), .in_width(in_shape[2][13:0]),
        .out_height(out_shape[1][13:0]), .out_width(out_shape[2][13:0]),
        .y_n(scale[0][11:0]), .y_d(scale[1][14:0]), .y_offset(offset[0][15:0]),
        .x_n(scale[2][11:0]), .x_d(scale[3][14:0]), .x_offset(offset[1][15:0])
    );

    always #1 clock = !clock;

    always @(posedge clock) begin
        element <= image[address];
        if (valid && !start) begin
            results[written] <= result;
            narrow[written] <= result[7:0];
            written <= written + 1;
        end
    end

    // Each line is a name, a kind, a count and that many words.
    task read_parameters;
        string name, kind, word;
        integer file, count, i, number, ignored;
        file = $fopen({folder, "/parameters.txt"}, "r");
        if (!file) $fatal(1, "cannot open %s/parameters.txt", folder);
        while ($fscanf(file, "%s %s %d", name, kind, count) == 3)
            for (i = 0; i < count; i++) begin
                if (kind == "int") ignored = $fscanf(file, "%d", number);
                else ignored = $fscanf(file, "%s", word);
                if (name == "input_0.shape") in_shape[i] = number;
                if (name == "output_0.shape") out_shape[i] = number;
                if (name == "output_0.dtype") out_type = word;
                if (name == "tosa.mode") mode = number;
                if (name == "tosa.scale") scale[i] = number;
                if (name == "tosa.offset") offset[i] = number;
                if (name == "tosa.multiplier") multiplier = number;
                if (name == "tosa.shift") shift = number;
            end
        $fclose(file);
    endtask

    initial begin
        if (!$value$plusargs("case=%s", folder) || !$value$plusargs("out=%s", out))
            $fatal(1, "give +case=FOLDER and +out=FOLDER");
        read_parameters;
        $readmemh({folder, "/input_0.hex"}, image, 0,
                  in_shape[0] * in_shape[1] * in_shape[2] * in_shape[3] - 1);
        @(negedge clock) start = 0;
        @(posedge done) @(negedge clock);
        // As many as the unit gave, so that `check` sees a wrong count.
        if (out_type == "i32") $writememh({out, "/output_0.hex"}, results, 0, written - 1);
        else $writememh({out, "/output_0.hex"}, narrow, 0, written - 1);
        $finish;
    end
endmodule
